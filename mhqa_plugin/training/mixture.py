"""Several data sets as one, each with a weight."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import TypeVar

from allennlp.common.checks import ConfigurationError
from more_itertools import interleave_evenly, map_reduce

Item = TypeVar("Item")


def check_weights(weights: Mapping[str, float], names: Sequence[str]) -> None:
    if unknown := weights.keys() - set(names):
        raise ConfigurationError(
            f"data_loader.weights names {min(unknown)!r}, and train_data_path has only "
            f"{', '.join(names)}."
        )


def interleaved(parts: Mapping[str, list[Item]]) -> Iterator[tuple[str, Item]]:
    """Each part keeps its order, and has its share of any prefix."""
    return interleave_evenly([[(name, item) for item in items] for name, items in parts.items()])


def weighted_places(
    names: Sequence[str], weights: Mapping[str, float], random: Random
) -> list[int]:
    """Places in `names`. A weight of 2.5 takes a whole data set twice, and half of it again."""
    places = []
    for name, own in map_reduce(range(len(names)), names.__getitem__).items():
        whole, rest = divmod(round(weights.get(name, 1) * len(own)), len(own))
        places += own * whole + (random.sample(own, rest) if rest else [])
    return places
