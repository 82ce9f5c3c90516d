"""Answers records, in batches of about one length."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, tee
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Batch, DatasetReader, Instance
from allennlp.evaluation.serializers.serializers import Serializer
from allennlp.models import Model
from allennlp.predictors import Predictor
from more_itertools import chunked, divide

from mhqa_plugin.corpus.fields import Record
from mhqa_plugin.dataset_readers import Example, QuestionReader
from mhqa_plugin.dataset_readers.workers import ahead, map_in_workers
from mhqa_plugin.models.answering import AnsweringModel
from mhqa_plugin.models.base import without_absent
from mhqa_plugin.modules.device import in_precision, spare_cores
from mhqa_plugin.modules.onnx.encoder import OnnxEncoder
from mhqa_plugin.modules.onnx.int8 import on_one_thread
from mhqa_plugin.prediction import ErrorLine, Outcome, PredictionLine
from mhqa_plugin.records import Question
from mhqa_plugin.records.reading import Entry

# Questions are sorted by length within blocks of this many, and answered in their own order.
_BLOCK = 128
# A compiled encoder gets at most so many at a time.
_PART = 16


@Predictor.register("mhqa")
class QuestionPredictor(Predictor):
    """Registered as `mhqa`, the default of our models. docs/predictions.md describes its output.

    A batch holds up to `batch_size` questions, and fewer where they would pass `batch_tokens`.
    `workers` are processes that prepare a file's next questions; by default only a GPU has any.
    """

    def __init__(
        self,
        model: Model,
        dataset_reader: DatasetReader,
        frozen: bool = True,
        batch_size: int = 32,
        batch_tokens: int | None = None,
        workers: int | None = None,
    ) -> None:
        super().__init__(model, dataset_reader, frozen)
        if not isinstance(dataset_reader, QuestionReader):
            raise ConfigurationError(f"This predictor cannot use {type(dataset_reader).__name__}.")
        self.reader = dataset_reader
        device = next(model.parameters()).device
        self.reader.selector.to(device)
        self.batch_size = batch_size
        encoder = model.encoder if isinstance(model, AnsweringModel) else None
        self._onnx = encoder if isinstance(encoder, OnnxEncoder) else None
        # A CPU is at full speed with a thousand tokens, and larger batches only add padding.
        # An int8 or compiled encoder reads no padding, and needs a window for each thread.
        pads = not (self._onnx or (encoder and encoder.is_int8))
        self._batch_tokens = batch_tokens or (1024 if device.type == "cpu" and pads else 16384)
        self.workers = spare_cores(device) if workers is None else workers
        self._device, self.bf16 = device, False

    def _json_to_instance(self, json_dict: Record) -> Instance:
        return self.reader.text_to_instance(*self.reader.parse([json_dict]))

    def with_threshold(self, question: Question, min_confidence: float | None) -> Question:
        if min_confidence is not None:
            self._model.check_threshold(min_confidence)
        return replace(question, min_confidence=min_confidence)

    def predict_instance(self, instance: Instance) -> PredictionLine:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[PredictionLine]:
        dtype = torch.bfloat16 if self.bf16 else None
        # Our predictions are JSON already, and AllenNLP's `sanitize` turns None into "None".
        with torch.inference_mode(), in_precision(self._device, dtype):
            return self._model.forward_on_instances(instances)

    def predict_batch_json(self, inputs: Sequence[Record]) -> list[PredictionLine]:
        return self.predict_questions(self.reader.parse(inputs))

    def predict_questions(self, questions: Sequence[Question]) -> list[PredictionLine]:
        if self._onnx is None or self.reader.selector.needs_device or self._is_customised():
            return self.predict_examples(self.reader.examples(questions))
        return self._in_turns(self._onnx, questions)

    def _is_customised(self) -> bool:
        """`_in_turns` would pass by these."""
        names = ("predict_examples", "predict_batch_instance")
        return any(
            getattr(getattr(self, n), "__func__", None) is not vars(QuestionPredictor)[n]
            for n in names
        )

    def _in_turns(
        self, encoder: OnnxEncoder, questions: Sequence[Question]
    ) -> list[PredictionLine]:
        """Prepares one batch and decodes another, while the encoder's threads work on a third."""

        def started() -> Iterator[tuple[list[int], dict[str, Any]]]:
            size = min(_PART, max(len(questions) // 4, 4))
            for first in range(0, len(questions), size):
                examples = self.reader.examples(questions[first : first + size])
                for places in self._batches(examples):
                    instances = [self.reader.instance(examples[place]) for place in places]
                    batch = Batch(instances).as_tensor_dict()
                    batch["text"]["started"] = encoder.start(batch["text"])
                    yield [first + place for place in places], batch

        lines: dict[int, PredictionLine] = {}
        with torch.inference_mode(), on_one_thread():
            for places, batch in ahead(started(), 2):
                lines |= zip(places, self._model.lines(self._model(**batch)), strict=True)
        return [lines[place] for place in range(len(questions))]

    def _batches(self, examples: Sequence[Example]) -> list[list[int]]:
        batches: list[list[int]] = []
        for place in sorted(range(len(examples)), key=lambda p: examples[p].num_tokens):
            size = len(batches[-1]) + 1 if batches else self.batch_size + 1
            if size > self.batch_size or size * examples[place].num_tokens > self._batch_tokens:
                batches.append([])
            batches[-1].append(place)
        return batches

    def predict_examples(self, examples: Sequence[Example]) -> list[PredictionLine]:
        predictions: dict[int, PredictionLine] = {}
        for batch in self._batches(examples):
            instances = [self.reader.instance(examples[place]) for place in batch]
            predictions |= zip(batch, self.predict_batch_instance(instances), strict=True)
        return [predictions[place] for place in range(len(examples))]

    def predict_entries(self, entries: Iterable[Entry]) -> Iterator[Outcome]:
        """Each question with its prediction, in order; for a bad record, None with its error."""
        blocks: Iterator[tuple[list[Entry], list[Question]]] = (
            (block, [entry for entry in block if isinstance(entry, Question)])
            for block in chunked(entries, _BLOCK)
        )
        if self.workers and not self.reader.selector.needs_device:
            blocks, copies = tee(blocks)
            parts = (list(part) for _, asked in copies for part in divide(self.workers, asked))
            done = map_in_workers(type(self.reader).examples, self.reader, parts, self.workers)
            ready = (list(chain(*block)) for block in chunked(done, self.workers))
        else:
            ready = None
        for block, questions in blocks:
            lines = (
                self.predict_examples(next(ready)) if ready else self.predict_questions(questions)
            )
            outcomes = zip(questions, lines, strict=True)
            for entry in block:
                if isinstance(entry, Question):
                    yield next(outcomes)
                else:
                    yield None, ErrorLine(id=entry.record_id, error=str(entry))


@Serializer.register("mhqa")
class PredictionSerializer(Serializer):
    """The lines of `allennlp predict`, in the order of the batches. Registered as `mhqa`."""

    def __call__(
        self,
        batch: Any,
        output_dict: Any,
        data_loader: Any,
        output_postprocess_function: Any = None,
    ) -> str:
        columns = output_postprocess_function(output_dict)
        rows = (zip(columns, row, strict=True) for row in zip(*columns.values(), strict=True))
        return "\n".join(map(json.dumps, map(without_absent, rows)))
