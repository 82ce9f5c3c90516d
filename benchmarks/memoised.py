"""Makes repeated runs over a frozen encoder cheap: each window is encoded once, and kept on disk.

That needs the inputs to repeat, so these runs do not reshuffle documents and candidates.
"""

import hashlib
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from allennlp.data import DataLoader, DatasetReader, Instance
from torch import Tensor

from mhqa_plugin.dataset_readers import WikiHopReader
from mhqa_plugin.modules import Encoder
from mhqa_plugin.modules.onnx.int8 import quantize_linear_layers
from mhqa_plugin.storage.atomic import draft_of
from mhqa_plugin.training.data_loader import Batcher, QuestionDataLoader

PRECISIONS = ("float32", "bfloat16", "int8")


@Encoder.register("memoised")
class MemoisedEncoder(Encoder):
    """`precision` is that of the encoding. States are stored in float16."""

    def __init__(self, cache: str, precision: str = "float32", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._precision, self._is_converted = precision, False
        self._cache = Path(cache) / precision
        self._cache.mkdir(parents=True, exist_ok=True)

    def encode_windows(self, *columns: Tensor) -> Tensor:
        states = torch.zeros(*columns[0].shape, self.output_dim)
        for row, length in enumerate(columns[-1].sum(1).clamp(min=1).tolist()):
            states[row, :length] = self._stored([c[row : row + 1, :length] for c in columns])
        return states

    def _stored(self, window: list[Tensor]) -> Tensor:
        digest = hashlib.sha256(self.model_name.encode())
        for values in (*window, *([] if self.markers is None else [self.markers])):
            digest.update(values.numpy().tobytes())
        path = self._cache / digest.hexdigest()
        if not path.exists():
            self._convert()
            with draft_of(path) as draft:
                super().encode_windows(*window).half().numpy().tofile(draft)
        return torch.from_numpy(np.fromfile(path, np.float16)).view(-1, self.output_dim)

    def _convert(self) -> None:
        """Only when needed, since most runs encode nothing."""
        if self._precision != "int8":
            self.transformer.to(getattr(torch, self._precision))
        elif not self._is_converted:
            quantize_linear_layers(self.transformer)
        self._is_converted = True


@DataLoader.register("memoised")
class MemoisedLoader(QuestionDataLoader):
    """Shuffles each question's paragraphs in one way, and keeps its examples for later runs."""

    def __init__(self, reader: DatasetReader, data_path: Any, examples: str, **kwargs: Any) -> None:
        super().__init__(reader, data_path, **kwargs)
        super().keep_examples_in(Path(examples))

    def keep_examples_in(self, folder: Path) -> None:
        """They outlast the run."""

    @property
    def _batcher(self) -> Batcher:
        return Batcher(self.reader, "always the same")


@DatasetReader.register("wikihop_in_file_order")
class FileOrderReader(WikiHopReader):
    def instance(self, example: Any, shuffler: Random | None = None) -> Instance:
        return super().instance(example)
