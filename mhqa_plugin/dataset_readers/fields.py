"""A Field for a group of arrays."""

from typing import Any

import numpy as np
import torch
from allennlp.data import Field


class ArraysField(Field):
    """Batches into a dict of tensors, padding integer arrays with -1 and the others with 0.

    Every dimension has a size of at least 1, so an empty graph is one row of padding. A Python
    value becomes the batch's greatest and tuples are joined; both reach the model without a
    device round trip.
    """

    __slots__ = ["values"]

    def __init__(self, **values: np.ndarray | int | str | tuple[int, ...]) -> None:
        self.values = values

    def get_padding_lengths(self) -> dict[str, int]:
        return {}

    def as_tensor(self, padding_lengths: dict[str, int]) -> dict[str, Any]:
        return self.values

    def batch_tensors(self, tensor_list: list[dict[str, Any]]) -> dict[str, Any]:
        columns = {name: [values[name] for values in tensor_list] for name in self.values}
        return {name: _batched(column) for name, column in columns.items()}

    def human_readable_repr(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in self.values.items()}

    def __len__(self) -> int:
        return len(self.values)


def _batched(column: list[Any]) -> Any:
    if isinstance(column[0], np.ndarray):
        return _stack(column)
    return sum(column, ()) if isinstance(column[0], tuple) else max(column)


def _stack(arrays: list[np.ndarray]) -> torch.Tensor:
    shape = [max(1, *sizes) for sizes in zip(*(array.shape for array in arrays), strict=True)]
    dtype = arrays[0].dtype
    batch = np.full((len(arrays), *shape), -1 if dtype.kind == "i" else 0, dtype=dtype)
    for row, array in enumerate(arrays):
        corner: Any = (row, *map(slice, array.shape))
        batch[corner] = array
    return torch.from_numpy(batch)
