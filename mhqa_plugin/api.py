"""Answers questions from Python: `load().answer(question, paragraphs)`."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from allennlp.common import Params
from allennlp.common.params import parse_overrides
from allennlp.common.plugins import import_plugins
from allennlp.models import load_archive
from allennlp.predictors import Predictor

from mhqa_plugin.corpus.citation import Citation, Retrieved
from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.models.answering import AnsweringModel
from mhqa_plugin.modules.device import chosen_device
from mhqa_plugin.prediction import PredictionLine, Span, Trace, place_of
from mhqa_plugin.predictors import QuestionPredictor
from mhqa_plugin.records import Question, parse_record
from mhqa_plugin.records.paragraphs import path_error
from mhqa_plugin.records.question import Name
from mhqa_plugin.records.retrieved import cited
from mhqa_plugin.retrieval import Retriever
from mhqa_plugin.storage.loading import is_saved_folder, stored_config
from mhqa_plugin.storage.location import DEFAULT, resolved_once

Paragraphs = Mapping[str, str | Sequence[str]] | Sequence[Any] | str
Corpus = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
NOT_OVER_A_CORPUS = "This model chooses among a record's candidates, and cannot search a corpus."


@dataclass(frozen=True)
class Excerpt:
    """`text` is `[start:end]` of the caller's paragraph, or of its sentences joined as given."""

    # The paragraph's place among those given, and its title or, if it has none, that place.
    paragraph: int
    title: Name
    sentence: int
    start: int
    end: int
    text: str
    # Over a corpus: the sentence's file, heading, line or page, and its passage's own fields.
    citation: Citation | None = field(default=None, hash=False)


@dataclass(frozen=True)
class Answer:
    id: str
    text: str
    # "span", "yes", "no", "candidate", or "none", whose `text` is empty.
    type: str
    confidence: float
    # Where a span answer stands in the text; otherwise None.
    span: Excerpt | None
    evidence: list[Excerpt]
    # The sentences that the strongest chain of messages passed, from the question to the answer.
    path: list[Excerpt]
    paragraphs: list[Name]
    # Whether some of the question, or of those paragraphs, was cut to fit the encoder.
    truncated: bool
    # Each candidate's probability; empty unless the model chooses among candidates.
    candidates: dict[str, float]
    # As `allennlp predict` writes it.
    reasoning: Trace = field(repr=False)
    # In place of `span` where the answer stands in a title: its offsets count in that title.
    title_span: Excerpt | None = None
    # The same as `text`, unless the type is "none". `evidence` and `path` then lead to this.
    best_guess: str = ""
    # Over a corpus: the passages, best first. They are the paragraphs that excerpts count in.
    retrieved: list[Retrieved] = field(default_factory=list, repr=False)


class Answerer:
    """A loaded archive. Bad input raises `mhqa_plugin.errors.InputError`, a ValueError."""

    def __init__(self, predictor: QuestionPredictor) -> None:
        self.predictor = predictor

    def answer(
        self, question: str, paragraphs: Paragraphs, candidates: Sequence[str] | None = None
    ) -> Answer:
        """`paragraphs` is a title-to-text map, a list of texts, or any form in docs/data.md."""
        if isinstance(paragraphs, str) and os.path.exists(paragraphs):
            raise path_error(paragraphs)
        record = {"question": question, "paragraphs": paragraphs, "candidates": candidates}
        return self._answer([self.predictor.parse(record)])[0]

    def answer_batch(self, records: Iterable[Mapping[str, Any] | tuple[Any, ...]]) -> list[Answer]:
        """Each record is a dict as in a data file, or a tuple of `answer`'s arguments."""
        questions = []
        for number, record in enumerate(records, 1):
            if isinstance(record, tuple):
                record = dict(zip(("question", "paragraphs", "candidates"), record, strict=False))
            try:
                questions.append(self.predictor.parse(record, str(number)))
            except RecordError as error:
                raise RecordError(f"Record {number}: {error}", error.record_id) from None
        return self._answer(questions)

    def over(self, corpus: Corpus, retriever: str = "breadth_first", **options: Any) -> "Asker":
        """`corpus` is an index, or folders and files. `options` are the retriever's.

        Among them, `exclude` has patterns to leave out, and `ignore=False` reads what ignore files
        list.
        """
        if self.predictor.reader.dataset == "wikihop":
            raise InputError(NOT_OVER_A_CORPUS)
        paths = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
        config = {"type": retriever, "corpus": [os.fspath(path) for path in paths], **options}
        return Asker(self.predictor, Retriever.from_params(Params(config)))

    def _answer(self, questions: list[Question]) -> list[Answer]:
        return list(map(_typed, questions, self.predictor.predict_questions(questions)))


class Asker:
    """A model over a corpus, as that was at the last `refresh`."""

    def __init__(self, predictor: QuestionPredictor, retriever: Retriever) -> None:
        self.predictor = predictor
        self.retriever = retriever
        self.refresh()

    def refresh(self) -> None:
        """Takes in what has changed in the files or the index."""
        self.retriever.reopen()

    def ask(self, question: str) -> Answer:
        return self.ask_batch([question])[0]

    def ask_batch(self, questions: Iterable[str]) -> list[Answer]:
        return [_typed(*outcome) for outcome in self.outcomes(questions)]

    def outcomes(self, questions: Iterable[str]) -> list[tuple[Question, PredictionLine]]:
        """Each question over its passages, with the line that `allennlp predict` writes."""
        parsed = [
            parse_record({"question": text}, None, str(number), needs_context=False)
            for number, text in enumerate(questions, 1)
        ]
        filled = self.retriever.fill(parsed)
        return list(zip(filled, self.predictor.predict_questions(filled), strict=True))


def _typed(question: Question, prediction: PredictionLine) -> Answer:
    reasoning = prediction["reasoning"]
    nodes = reasoning["nodes"]

    def excerpt(number: int, place: Span | None = None) -> Excerpt:
        index, sentence = place_of(nodes[number])
        paragraph, text = question.paragraphs[index], nodes[number]["text"]
        if place is None:
            end = paragraph.sentence_spans[sentence][0] + len(text.rstrip())
            start = end - len(text.strip())
        else:
            start, end = place["start"], place["end"]
        name = question.name_of(index)
        citation = cited(question, index, sentence) if question.retrieved else None
        return Excerpt(index, name, sentence, start, end, paragraph.text[start:end], citation)

    span, answer_node = prediction.get("answer_span"), reasoning["answer_node"]
    title_span = None
    if (in_title := prediction.get("answer_title_span")) and answer_node:
        start, end = in_title["start"], in_title["end"]
        title_span = replace(excerpt(answer_node), start=start, end=end, text=prediction["answer"])
    return Answer(
        id=prediction["id"],
        text=prediction["answer"],
        type=prediction["answer_type"],
        confidence=prediction["confidence"],
        span=excerpt(answer_node, span) if span and answer_node else None,
        evidence=[excerpt(number) for number, node in enumerate(nodes) if node["evidence"]],
        path=[excerpt(step) for step in reasoning["path"][1:]],
        paragraphs=prediction["paragraphs"],
        truncated=prediction.get("truncated", False),
        candidates=prediction.get("candidates", {}),
        reasoning=reasoning,
        title_span=title_span,
        best_guess=prediction.get("best_guess", prediction["answer"]),
        retrieved=prediction.get("retrieved", []),
    )


def with_switches(overrides: str | dict[str, Any], **switches: bool) -> str:
    """Adds those of a model's switches that are on, and that the overrides leave open."""
    given = parse_overrides(overrides) if isinstance(overrides, str) else overrides
    on = {name: True for name, is_on in switches.items() if is_on}
    if isinstance(given.get("model"), dict):
        return json.dumps(given | {"model": on | given["model"]})
    return json.dumps({f"model.{name}": True for name in on} | given)


def without_pruning(overrides: str | dict[str, Any], config: dict[str, Any]) -> str:
    given = parse_overrides(overrides) if isinstance(overrides, str) else dict(overrides)
    for block in ("dataset_reader", "validation_dataset_reader"):
        if isinstance(given.get(block), dict):
            given[block] = {k: v for k, v in given[block].items() if k != "keep_sentences"}
        elif config.get(block, {}).get("keep_sentences"):
            given[f"{block}.keep_sentences"] = 0
    return json.dumps(given)


def load(
    archive: str | os.PathLike[str] = DEFAULT,
    cuda_device: int | None = -1,
    overrides: str | dict[str, Any] = "",
    int8: bool = False,
    always_answer: bool = False,
    prune: bool = True,
) -> Answerer:
    """Load a ready model, a `model.tar.gz`, a run or saved folder, or `hf://OWNER/REPO`.

    `int8` is faster on a CPU. With `always_answer`, the best guess takes the place of "none".
    A `cuda_device` of None takes a GPU if there is one that works. Without `prune`, a ready
    model reads every sentence of the paragraphs that it selects.
    """
    import_plugins()
    archive = resolved_once(archive)
    cuda_device = -1 if int8 and cuda_device is None else chosen_device(cuda_device)
    switches = {"int8": int8, "always_answer": always_answer, "compiled": is_saved_folder(archive)}
    if any(switches.values()):
        overrides = with_switches(overrides, **switches)
    if not prune:
        overrides = without_pruning(overrides, stored_config(archive))
    loaded = load_archive(archive, cuda_device=cuda_device, overrides=overrides)
    if not isinstance(loaded.model, AnsweringModel):
        kind = type(loaded.model).__name__
        raise InputError(f"{archive} holds a {kind}, which is not a multi-hop answering model.")
    return Answerer(Predictor.from_archive(loaded))
