"""From a question's text to its answer, over a corpus."""

from collections.abc import Iterable
from itertools import starmap

from mhqa_plugin.asking.answer import Answer, as_answer
from mhqa_plugin.corpus.citation import Retrieved
from mhqa_plugin.corpus.index.scope import WHOLE, Scope, Where, Within
from mhqa_plugin.dataset_readers import QuestionReader
from mhqa_plugin.errors import InputError
from mhqa_plugin.prediction import Answered
from mhqa_plugin.predictors import QuestionPredictor


class Asker:
    """A model over a corpus, as that was at the last `refresh`."""

    def __init__(self, predictor: QuestionPredictor, reader: QuestionReader) -> None:
        assert reader.retriever is not None
        self.predictor, self.reader, self.retriever = predictor, reader, reader.retriever
        self.retriever.index  # noqa: B018  (so that a bad corpus fails now)

    def refresh(self) -> None:
        """Takes in what has changed in the files or the index."""
        self.retriever.reopen()

    def ask(
        self,
        question: str,
        within: Within = None,
        where: Where = None,
        min_confidence: float | None = None,
    ) -> Answer:
        """`within` has patterns of files, and `where` says what their fields must be."""
        return self.ask_batch([question], within, where, min_confidence)[0]

    def ask_batch(
        self,
        questions: Iterable[str],
        within: Within = None,
        where: Where = None,
        min_confidence: float | None = None,
    ) -> list[Answer]:
        if isinstance(questions, str):
            raise InputError("ask_batch takes a list of questions. For one, call ask.")
        outcomes = self.outcomes(questions, Scope.of(within, where), min_confidence)
        return list(starmap(as_answer, outcomes))

    def search(
        self,
        question: str,
        within: Within = None,
        where: Where = None,
        min_confidence: float | None = None,
    ) -> list[Retrieved]:
        """The passages, best first, with no reader. `min_confidence` is their least `chance`."""
        scope = Scope.of(within, where)
        retriever = self.retriever.limited_to(scope) if any(scope) else self.retriever
        return retriever.passages(question, min_confidence)

    def outcomes(
        self, questions: Iterable[str], scope: Scope = WHOLE, min_confidence: float | None = None
    ) -> list[Answered]:
        """Each question over its passages, with what `allennlp predict` writes for it."""
        parsed = self.reader.limited_to(scope).parse({"question": text} for text in questions)
        parsed = [self.predictor.with_threshold(question, min_confidence) for question in parsed]
        return list(zip(parsed, self.predictor.predict_questions(parsed), strict=True))
