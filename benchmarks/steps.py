"""Times training steps as the `mhqa` trainer takes them, on a CPU or a GPU."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import torch
from allennlp.common import Params
from allennlp.data import DataLoader, DatasetReader, Vocabulary
from allennlp.models import Model
from allennlp.training import Trainer


class Step(NamedTuple):
    seconds: float
    # Its forward and backward passes. Batching, clipping and the optimiser count as outside it.
    encoder_seconds: float
    tokens: int
    # How long it waited for its batch.
    waiting_seconds: float


class TimedTraining:
    """One config's trainer, run a step at a time so that several can take turns."""

    def __init__(self, config: Params, data: str, folder: str) -> None:
        config["trainer"]["callbacks"], config["trainer"]["checkpointer"] = [], None
        reader = DatasetReader.from_params(config.pop("dataset_reader"))
        loader = DataLoader.from_params(config.pop("data_loader"), reader=reader, data_path=data)
        model = Model.from_params(config.pop("model"), vocab=Vocabulary.empty()).train()
        self._trainer = Trainer.from_params(
            config.pop("trainer"), model=model, data_loader=loader, serialization_dir=folder
        )
        self._batches: Iterator[dict[str, Any]] = (batch for _ in count() for batch in loader)
        self._marks: dict[str, float] = {}
        # Every model's encoder is entered here, and not all through `forward`.
        model.encoder.window_states = partial(self._timed, model.encoder.window_states)

    def _mark(self, name: str) -> None:
        if self._trainer.cuda_device.type == "cuda":
            torch.cuda.synchronize()
        self._marks[name] = time.perf_counter()

    def _timed(self, encode: Callable[[Any], torch.Tensor], text: Any) -> torch.Tensor:
        self._mark("forward begins")
        states = encode(text)
        self._mark("forward ends")
        states.register_hook(lambda _: self._mark("backward begins"))
        return states

    def step(self) -> Step:
        trainer, marks = self._trainer, self._marks
        scaler = trainer._scaler or torch.amp.GradScaler(enabled=False)
        self._mark("step begins")
        self._mark("waiting begins")
        batch = next(self._batches)
        self._mark("waiting ends")
        scaler.scale(trainer.batch_outputs(batch, for_training=True)["loss"]).backward()
        self._mark("backward ends")
        trainer.rescale_gradients()
        scaler.step(trainer.optimizer)
        scaler.update()
        trainer.optimizer.zero_grad()
        self._mark("step ends")

        def length(part: str) -> float:
            return marks[f"{part} ends"] - marks[f"{part} begins"]

        tokens = int((batch["text"]["token_ids"] >= 0).sum())
        return Step(
            length("step"), length("forward") + length("backward"), tokens, length("waiting")
        )
