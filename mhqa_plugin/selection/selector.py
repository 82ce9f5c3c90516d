"""The interface of paragraph selectors, and the two that need no scores."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from allennlp.common import Registrable

from mhqa_plugin.corpus.text import plain_spaces
from mhqa_plugin.records import Question

if TYPE_CHECKING:
    import torch


class Selection(NamedTuple):
    """Indices of paragraphs, best first."""

    ranking: tuple[int, ...]
    # The first `num_read` go to the model.
    num_read: int
    # The first `chain_length` are thought to hold the evidence; 0 if the selector cannot tell.
    chain_length: int = 0

    @property
    def read(self) -> tuple[int, ...]:
        return self.ranking[: self.num_read]

    @property
    def chain(self) -> tuple[int, ...]:
        return self.ranking[: self.chain_length]


class WeighedSelection(Selection):
    """A Selection that also says how sure the selector is."""

    # For each paragraph that is read, the chance that it is part of the chain.
    chances: tuple[float, ...] = ()
    # How well the best chain fits the question, whatever its rivals do: the best pair's score, and
    # the chain's coverage. These values, which a model takes as zero, stand in where it is unknown.
    fit: tuple[float, float] = (10.0, 0.75)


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
    """Indices of the paragraphs that have text, less later copies of the same one."""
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
