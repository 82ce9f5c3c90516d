"""Makes repeated runs over a frozen encoder cheap: each window is encoded once, and kept on disk.

That needs the inputs to repeat, so these runs do not reshuffle documents and candidates.
"""

import hashlib
import os
from pathlib import Path
from random import Random
from typing import Any

import torch
from allennlp.data import DatasetReader, Instance
from torch import Tensor

from mhqa_plugin.dataset_readers import WikiHopReader
from mhqa_plugin.modules import Encoder
from mhqa_plugin.modules.onnx.int8 import encode_one_by_one


@Encoder.register("memoised")
class MemoisedEncoder(Encoder):
    def __init__(self, cache: str, precision: str = "float32", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.to(getattr(torch, precision))
        self._cache = Path(cache) / precision
        self._cache.mkdir(parents=True, exist_ok=True)

    def encode_windows(self, *columns: Tensor) -> Tensor:
        return encode_one_by_one(self._encode_window, columns)

    def _encode_window(self, *columns: Tensor) -> Tensor:
        digest = hashlib.sha256(self.model_name.encode())
        for values in (*columns, *([] if self.markers is None else [self.markers])):
            digest.update(values.numpy().tobytes())
        path = self._cache / digest.hexdigest()
        if path.exists():
            return torch.load(path)
        states, draft = (
            super().encode_windows(*columns),
            self._cache / f"{os.getpid()}.{id(digest)}",
        )
        torch.save(states, draft)
        draft.replace(path)
        return states


@DatasetReader.register("wikihop_in_file_order")
class FileOrderReader(WikiHopReader):
    def instance(self, example: Any, shuffler: Random | None = None) -> Instance:
        return super().instance(example)
