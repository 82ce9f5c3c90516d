"""An encoder that only predicts, on a CPU, from an ONNX model that `conversion` wrote."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from more_itertools import constrained_batches
from torch import Tensor, nn

from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.encoder import Encoder, checkpoints
from mhqa_plugin.modules.onnx.conversion import ONNX_FILE
from mhqa_plugin.modules.onnx.int8 import runtime

# A question's short windows share a run, which reads the weights once for all of them.
_TOKENS_PER_RUN = 256
# With so many questions at a time, more are likely to follow.
_MANY = 4


class Shape(NamedTuple):
    """What the rest of a model needs to know of its encoder."""

    model_name: str
    output_dim: int
    vocab_size: int
    max_length: int
    scores_spans: bool
    is_int8: bool


def open_session(path: Path, threads: int) -> Any:
    ort = runtime()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Lengths seldom repeat, and an idle thread's core is needed for the next questions.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.use_env_allocators", "1")
    return ort.InferenceSession(path, options, ["CPUExecutionProvider"])


class OnnxEncoder(Encoder):
    """No run has padding or holds two questions, so no state depends on the batch."""

    def __init__(self, folder: Path, shape: Shape) -> None:
        nn.Module.__init__(self)
        self.model_name, self.output_dim = shape.model_name, shape.output_dim
        self.is_int8, self._shape, self._frozen = shape.is_int8, shape, True
        self._span_scorer = [nn.Sequential(nn.Linear(self.output_dim, 2))] * shape.scores_spans
        self._path, self._threads = folder / ONNX_FILE, torch.get_num_threads()
        self._on_all_cores = open_session(self._path, self._threads)
        # By process, since no thread survives a fork.
        self._runners = {os.getpid(): ThreadPoolExecutor(self._threads)}

    @cached_property
    def _on_one_core(self) -> Any:
        """Runs side by side are a sixth faster than shared ones, but this repeats the weights."""
        with suppress(Exception):  # The cache may have dropped the file meanwhile.
            return open_session(self._path, 1) if self._threads > 1 else self._on_all_cores
        return self._on_all_cores

    @property
    def max_length(self) -> int:
        return self._shape.max_length

    def use_int8(self) -> None:
        """That was decided when it was converted."""

    def start(self, text: TextBatch) -> list[tuple[int, np.ndarray, Future[list[np.ndarray]]]]:
        """Encodes in the background. Gives each run's question, places in `windows`, and states."""
        checkpoints.check_same_encoder(text["encoder"], self.model_name)
        self._check_length(text["windows"].size(-1))
        marked = text["markers"] + self._shape.vocab_size
        ids = torch.where(text["markers"] >= 0, marked, text["token_ids"]).numpy()
        types, runs = text["type_ids"].numpy(), []
        runners = self._runners.setdefault(os.getpid(), ThreadPoolExecutor(self._threads))
        is_busy = len(ids) >= min(self._threads, _MANY) or len(self._runners) > 1
        session = self._on_one_core if is_busy else self._on_all_cores
        for row, windows in enumerate(text["windows"].numpy()):
            own = filter(
                len, (np.argwhere(w >= 0)[:, 0] + n * len(w) for n, w in enumerate(windows))
            )
            for group in constrained_batches(own, _TOKENS_PER_RUN, strict=False):
                places = np.concatenate(group)[None]
                numbers, positions = np.divmod(places, windows.shape[1])
                tokens = windows.ravel()[places]
                inputs = {"ids": ids[row, tokens], "types": types[row, tokens]}
                inputs |= {"positions": positions, "windows": numbers}
                runs.append((row, places[0], runners.submit(session.run, None, inputs)))
        return runs

    def window_states(self, text: TextBatch) -> Tensor:
        batch_size, num_windows, length = text["windows"].shape
        states = np.zeros((batch_size, num_windows * length, self.output_dim), np.float32)
        for row, places, run in text.get("started") or self.start(text):
            states[row, places] = run.result()[0][0]
        return torch.from_numpy(states).unflatten(1, (num_windows, length))
