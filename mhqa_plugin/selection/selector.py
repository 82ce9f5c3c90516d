"""The interface of paragraph selectors, and the two that need no scores."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from allennlp.common import Registrable

from mhqa_plugin.corpus.text import plain_spaces
from mhqa_plugin.records import Question

if TYPE_CHECKING:
    import torch

# A model takes these values as zero.
UNKNOWN_FIT = (10.0, 0.75)


class Selection(NamedTuple):
    """Indices of paragraphs, best first."""

    ranking: tuple[int, ...]
    # The first `num_read` go to the model.
    num_read: int
    # The first `chain_length` are thought to hold the evidence; 0 if the selector cannot tell.
    chain_length: int = 0
    # For each paragraph that is read, the probability that it is in the chain, if that is known.
    probabilities: tuple[float, ...] = ()
    # How well the best chain fits the question, whatever the other paragraphs do: the best pair's
    # score, and the share of the question's words that the chain covers.
    fit: tuple[float, float] = UNKNOWN_FIT

    @property
    def read(self) -> tuple[int, ...]:
        return self.ranking[: self.num_read]

    @property
    def chain(self) -> tuple[int, ...]:
        return self.ranking[: self.chain_length]

    def probability_by_paragraph(self) -> dict[int, float]:
        """A selector that gives none is taken to be fairly sure of its chain, if it has one."""
        if self.probabilities:
            return dict(zip(self.read, self.probabilities, strict=True))
        return {i: (0.9 if i in self.chain else 0.1) if self.chain else 0.5 for i in self.read}


class ParagraphSelector(Registrable):
    """Implement `select`, or `select_batch` too where batches are faster."""

    default_implementation = "pairs"
    # Every other selector is given questions without their labels.
    uses_labels = False
    # A selector with a network runs in the main process, on the model's device.
    needs_device = False

    def select(self, question: Question) -> Selection:
        raise NotImplementedError

    def select_batch(self, questions: Sequence[Question]) -> list[Selection]:
        return [self.select(question) for question in questions]

    def select_retrieved(self, questions: Sequence[Question]) -> list[Selection]:
        """For paragraphs that a retriever has ranked. A selector may trust that ranking."""
        return self.select_batch(questions)

    def to(self, device: "torch.device") -> None:
        pass


def distinct_paragraphs(question: Question) -> list[int]:
    """Indices of the paragraphs that have text, without later copies of the same one."""
    first: dict[tuple[str, str], int] = {}
    for index, paragraph in enumerate(question.paragraphs):
        if paragraph.text.strip():
            key = (plain_spaces(paragraph.title or ""), plain_spaces(paragraph.text))
            first.setdefault(key, index)
    return list(first.values())


@ParagraphSelector.register("all")
class AllSelector(ParagraphSelector):
    """Every paragraph, in the order given. Registered as `all`."""

    def select(self, question: Question) -> Selection:
        return Selection(tuple(range(len(question.paragraphs))), len(question.paragraphs))


@ParagraphSelector.register("gold")
class GoldSelector(ParagraphSelector):
    """The labelled paragraphs: an upper bound, not a result. Registered as `gold`."""

    uses_labels = True

    def select(self, question: Question) -> Selection:
        gold = question.labels.gold if question.labels else ()
        return Selection(gold, len(gold), len(gold))
