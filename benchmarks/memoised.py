"""Makes repeated runs over a frozen encoder cheap: each input is encoded once, and kept on disk.

That needs the inputs to repeat, so these runs do not reshuffle documents and candidates.
"""

import hashlib
from pathlib import Path
from random import Random
from typing import Any

import torch
from allennlp.data import DatasetReader, Instance
from torch import Tensor

from mhqa_plugin.modules import Encoder
from mhqa_plugin.readers import WikiHopReader


@Encoder.register("memoised")
class MemoisedEncoder(Encoder):
    def __init__(self, cache: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._cache = Path(cache)
        self._cache.mkdir(parents=True, exist_ok=True)

    def encode_windows(self, *columns: Tensor) -> Tensor:
        digest = hashlib.sha256(f"{self.model_name} {columns[0].shape}".encode())
        for values in (*columns, *([] if self.markers is None else [self.markers])):
            digest.update(values.numpy().tobytes())
        path = self._cache / digest.hexdigest()
        if not path.exists():
            torch.save(super().encode_windows(*columns), path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
        return torch.load(path)


@DatasetReader.register("wikihop_in_file_order")
class FileOrderReader(WikiHopReader):
    def instance(self, example: Any, shuffler: Random | None = None) -> Instance:
        return super().instance(example)
