"""From a head's scores to an answer, its evidence and its confidence."""

from typing import Any

from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from torch import Tensor

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.dataset_readers.span_labels import ANSWER_TYPES
from mhqa_plugin.models.answer_text import AnswerText, answer_text
from mhqa_plugin.models.span_search import best_spans
from mhqa_plugin.modules import AnswerScores
from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.functional import masked_softmax
from mhqa_plugin.modules.reasoners.messages import rounded
from mhqa_plugin.prediction import DraftLine, ScoreParts, Span
from mhqa_plugin.records.wording import takes_yes_or_no

SUPPORT_RULES = ("chain", "at_least_two", "threshold")


def may_affirm(reading: Reading) -> bool:
    """Whether yes or no could be the answer."""
    question, has_text = reading.question, len(reading.passage.nodes) > 1
    return has_text and not question.candidates and takes_yes_or_no(question.text)


class SpanDecoder(FromParams):
    """A sentence is evidence if its probability exceeds `support_threshold`. The rule adds to that.

    `threshold` adds nothing, as in the papers. `at_least_two` adds the answer's sentence, and the
    best sentence of each of the two most likely paragraphs. `chain` holds to the selector's chain:
    the answer's sentence and the best one of each of its paragraphs, and none from outside.
    """

    def __init__(
        self, max_answer_tokens: int = 30, support: str = "chain", support_threshold: float = 0.5
    ) -> None:
        if support not in SUPPORT_RULES:
            raise ConfigurationError(f"support must be one of {SUPPORT_RULES}, not {support!r}.")
        if max_answer_tokens < 1:
            raise ConfigurationError("max_answer_tokens must be at least 1.")
        self._max_answer_tokens = max_answer_tokens
        self._support = support
        self._support_threshold = support_threshold

    def decode(
        self, scores: AnswerScores, text: TextBatch, readings: list[Reading]
    ) -> list[DraftLine]:
        return self._lines(self._columns(scores, text, *self.span(scores, text)), readings)

    def span(self, scores: AnswerScores, text: TextBatch) -> tuple[Tensor, Tensor]:
        """The first and last token of each best span."""
        sides = scores.span_start_logits, scores.span_end_logits
        return best_spans(*sides, text["answerable"], text["token_to_run"], self._max_answer_tokens)

    def _columns(
        self, scores: AnswerScores, text: TextBatch, first: Tensor, last: Tensor
    ) -> dict[str, Tensor]:
        start, end, answerable = (
            scores.span_start_logits,
            scores.span_end_logits,
            text["answerable"],
        )

        def at(values: Tensor, positions: Tensor) -> Tensor:
            return values.gather(1, positions.unsqueeze(1)).squeeze(1)

        return {
            "first": first,
            "last": last,
            "start": at(start, first),
            "end": at(end, last),
            "span": at(masked_softmax(start, answerable), first)
            * at(masked_softmax(end, answerable), last),
            "types": scores.type_logits.softmax(-1),
            "support": scores.support_logits.sigmoid(),
            "sentence": scores.sentence_scores,
            "paragraph": scores.paragraph_scores,
        }

    def _lines(self, columns: dict[str, Tensor], readings: list[Reading]) -> list[DraftLine]:
        arrays = {name: values.detach().cpu().numpy() for name, values in columns.items()}
        return [
            self._prediction({name: values[row] for name, values in arrays.items()}, reading)
            for row, reading in enumerate(readings)
        ]

    def _type(self, row: dict[str, Any], reading: Reading) -> int:
        choice = int(row["types"].argmax())
        return choice if choice and may_affirm(reading) else 0

    def _text(self, row: dict[str, Any], reading: Reading) -> AnswerText:
        return answer_text(reading, row["first"], row["last"], self._max_answer_tokens)

    def _prediction(self, row: dict[str, Any], reading: Reading) -> DraftLine:
        question, passage, choice = reading.question, reading.passage, self._type(row, reading)
        kind = ANSWER_TYPES[choice]
        answer, confidence, found, nodes = kind, row["types"][choice], None, []
        parts: ScoreParts = {
            "answer_type": dict(zip(ANSWER_TYPES, map(rounded, row["types"]), strict=True))
        }
        if kind == "span":
            answer, confidence = "", confidence * row["span"]
        if kind == "span" and row["span"] > 0:
            found = self._text(row, reading)
            nodes = [passage.token_to_node[row[side]] for side in ("first", "last")]
            answer, parts = found.text, parts | _span_parts(row, nodes)
        covered = _covered(found, reading) if found and "long" in row else []
        chosen = self._evidence(row, reading, [*nodes, *covered])
        # Yes and no lie in no sentence: lead to the best evidence.
        node = nodes[0] if nodes else max(chosen, key=row["support"].__getitem__, default=None)
        evidence = [passage.nodes[number] for number in chosen]
        place = found.span if found and not found.in_title else None
        return {
            "id": question.id,
            "answer": answer,
            "answer_type": kind,
            "confidence": rounded(confidence),
            "answer_span": place,
            "answer_title_span": found.span if found and found.in_title else None,
            "answer_context_span": _in_context(place, reading),
            "supporting_facts": [[question.name_of(n.paragraph), n.sentence] for n in evidence],
            "supporting_sentences": [[n.paragraph, n.sentence] for n in evidence],
            "supporting_paragraphs": sorted({question.number_of(n.paragraph) for n in evidence}),
            "paragraphs": [question.name_of(index) for index in reading.selection.read],
            "paragraph_indices": [int(index) for index in reading.selection.read],
            "truncated": reading.truncated,
            "reasoning": {
                "nodes": [
                    {
                        "evidence": number in chosen,
                        "support": rounded(row["support"][number]) if number else None,
                        "sentence_score": rounded(row["sentence"][number]) if number else None,
                        "paragraph_score": rounded(row["paragraph"][number]) if number else None,
                    }
                    for number in range(len(passage.nodes))
                ],
                "answer_node": node,
                "scores": parts,
            },
        }

    def _evidence(self, row: dict[str, Any], reading: Reading, answer: list[int]) -> list[int]:
        support = row["support"]
        paragraph_of = {n: node.paragraph for n, node in enumerate(reading.passage.nodes) if n}
        chosen = {node for node in paragraph_of if support[node] > self._support_threshold}
        if self._support == "threshold":
            return sorted(chosen)
        best: dict[int, int] = {}
        for node in sorted(paragraph_of, key=lambda node: -support[node]):
            best.setdefault(paragraph_of[node], node)
        chosen.update(answer)
        if self._support == "chain" and (chain := reading.selection.chain):
            chosen = {node for node in chosen.union(best.values()) if paragraph_of[node] in chain}
            return sorted(chosen)
        return sorted(chosen.union(list(best.values())[:2]))


def _covered(found: AnswerText, reading: Reading) -> list[int]:
    """The nodes in which some of the answer stands."""
    index, start, end = (found.span[key] for key in ("paragraph", "start", "end"))
    spans = () if found.in_title else reading.question.paragraphs[index].sentence_spans
    own = {(index, number) for number, (a, b) in enumerate(spans) if a < end and start < b}
    nodes = enumerate(reading.passage.nodes)
    return [number for number, node in nodes if (node.paragraph, node.sentence) in own]


def _span_parts(row: dict[str, Any], nodes: list[int]) -> ScoreParts:
    """`nodes` hold the first token and the last. Where they differ, `sentence` is their mean."""
    bonus = row["sentence"][nodes] + row["paragraph"][nodes]
    return {
        "token_start": rounded(row["start"] - bonus[0]),
        "token_end": rounded(row["end"] - bonus[1]),
        "sentence": rounded(row["sentence"][nodes].mean()),
        "paragraph": rounded(row["paragraph"][nodes[0]]),
        "total": rounded(row["start"] + row["end"]),
    }


def _in_context(span: Span | None, reading: Reading) -> list[int] | None:
    if span is None or (offset := reading.question.paragraphs[span["paragraph"]].offset) is None:
        return None
    return [offset + span["start"], offset + span["end"]]
