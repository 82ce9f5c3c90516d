"""Streams a parquet file's rows, and measures them before they are unpacked."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow
from pyarrow import compute, parquet

from mhqa_plugin.corpus.limits import MAX_PARQUET_BYTES, MAX_PARQUET_RATIO, MAX_RECORD_CHARACTERS
from mhqa_plugin.errors import InputError, RecordError

_ROWS = 256


def parquet_rows(name: str, stream: Any) -> Iterator[Any]:
    """A row past the limit comes as a RecordError."""
    try:
        seekable = stream if stream.seekable() else io.BytesIO(stream.read())
        file_size, metadata = seekable.seek(0, io.SEEK_END), parquet.read_metadata(seekable)
        allowed = MAX_PARQUET_RATIO * file_size
        too_large = InputError(
            f"{name}: it unpacks to more than {MAX_PARQUET_RATIO:,} times its size."
        )
        if _declared_size(metadata) > max(allowed, MAX_RECORD_CHARACTERS):
            raise too_large
        left = max(allowed, MAX_PARQUET_BYTES)
        # The metadata counts a repeated text once. Read as a dictionary, it also stays one.
        texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
        file = parquet.ParquetFile(seekable, read_dictionary=texts)
        # No batch may span two row groups: pyarrow cannot join their dictionaries in a list.
        groups = (file.iter_batches(_ROWS, [number]) for number in range(metadata.num_row_groups))
        for batch in chain.from_iterable(groups):
            if (left := left - _size(batch.to_struct_array())) < 0:
                raise too_large
            yield from _rows(batch)
    except (pyarrow.ArrowException, KeyError) as error:  # The second, for a map's repeated key.
        raise InputError(f"{name}: not a readable parquet file: {error}") from error


def _declared_size(metadata: Any) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    columns = (group.column(n) for group in groups for n in range(group.num_columns))
    return sum(column.total_uncompressed_size + column.num_values for column in columns)


def _size(array: Any) -> int:
    """Its values and the bytes of its texts, with each repetition."""
    if pyarrow.types.is_dictionary(array.type):
        lengths = compute.binary_length(array.dictionary).take(array.indices)
        return len(array) + (compute.sum(lengths).as_py() or 0)
    if pyarrow.types.is_struct(array.type):
        return sum(map(_size, array.flatten()))
    if hasattr(array, "offsets"):  # A list or a map.
        ends = array.offsets
        return len(array) + _size(array.values[ends[0].as_py() : ends[-1].as_py()])
    return array.nbytes


def _rows(batch: Any) -> Iterator[Any]:
    if _size(batch.to_struct_array()) <= MAX_RECORD_CHARACTERS:
        yield from batch.to_pylist(maps_as_pydicts="strict")
    elif len(batch) == 1:
        yield RecordError(f"It is longer than the limit of {MAX_RECORD_CHARACTERS:,} bytes.")
    else:
        yield from _rows(batch[: len(batch) // 2])
        yield from _rows(batch[len(batch) // 2 :])
