from collections import Counter

import pytest

from mhqa_plugin.dataset_readers import HotpotReader
from mhqa_plugin.training.data_loader import QuestionDataLoader
from tests.helpers import DATA, TINY, sample

IDS = [question.id for question in sample("hotpot_train.json")]


def loader_of(training=True, **options):
    loader = QuestionDataLoader(HotpotReader(TINY), DATA / "hotpot_train.json", **options)
    if training:
        loader.start_training()
    return loader


def seen(loader):
    readings = [reading for batch in loader for reading in batch["metadata"]]
    return [(reading.question.id, reading.passage.nodes[1].paragraph) for reading in readings]


def test_each_epoch_has_every_question_once_in_an_order_that_can_be_replayed():
    loader, epochs = loader_of(), []
    for loader.epoch in (0, 1, 0):
        epochs.append(seen(loader))
        assert sorted(name for name, _ in epochs[-1]) == IDS
    assert epochs[0] == epochs[2] == seen(loader_of(num_workers=2)) != seen(loader_of(seed=1))
    assert dict(epochs[0]) != dict(epochs[1])
    assert len(loader) == len(list(loader)) == 6


@pytest.mark.parametrize("world_size", [2, 3, 7])
@pytest.mark.parametrize("training", [True, False])
def test_shards(training, world_size):
    loader, counts, lengths = loader_of(training, batch_size=9), Counter(), set()
    for rank in range(world_size):
        loader.shard(rank, world_size)
        counts.update(name for name, _ in seen(loader))
        lengths.add(len(loader))
        assert len(loader) == len(list(loader))
    assert sorted(counts) == IDS
    assert len(lengths) == 1 if training else set(counts.values()) == {1}


def test_held_out_records_are_not_trained_on():
    loader = loader_of(hold_out=10)
    assert [r.question.id for batch in loader.held_out_batches() for r in batch["metadata"]] == IDS[
        :10
    ]
    assert sorted(name for name, _ in seen(loader)) == IDS[10:]


def test_examples_are_prepared_once_for_the_same_records(tmp_path, monkeypatch):
    def stored(**options):
        (loader := loader_of(**options)).keep_examples_in(tmp_path / "prepared")
        return seen(loader)

    expected = stored()
    monkeypatch.setattr(HotpotReader, "prepare", None)
    assert stored() == expected
    for other in ({"hold_out": 1}, {"training": False}):
        with pytest.raises(TypeError):
            stored(**other)


def test_workers_build_the_batches(monkeypatch):
    len(loader := loader_of(num_workers=1))
    built, build = [], HotpotReader.instance
    monkeypatch.setattr(HotpotReader, "instance", lambda *args: built.append(1) or build(*args))
    assert len(seen(loader)) == len(IDS) and not built
