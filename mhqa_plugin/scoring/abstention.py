"""Figures for "no answer". They need all the questions at once, so they are no means of rows."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from more_itertools import map_reduce

from mhqa_plugin.prediction import ScoredParts
from mhqa_plugin.records.question import Question
from mhqa_plugin.scoring.official import score_question

# An answer with at least this F1 counts as right.
RIGHT = 0.5
SHARES = (25, 50, 75, 100)


class Verdict(NamedTuple):
    id: str
    dataset: str
    has_answer: bool
    answered: bool
    scores: dict[str, float]
    # Only for the line of a model that can abstain.
    confidence: float | None
    guess_is_right: bool


def verdict_of(line: ScoredParts, question: Question) -> Verdict | None:
    if question.labels is None or question.dataset == "wikihop":
        return None
    has_answer, guess = bool(question.labels.answers), line.get("best_guess")
    is_right = bool(has_answer and guess) and (
        score_question({"answer": guess or ""}, question)["f1"] >= RIGHT
    )
    return Verdict(
        question.id,
        question.dataset,
        has_answer,
        answered=line.get("answer_type") != "none" and line.get("answer") != "",
        scores=score_question(line, question),
        confidence=None if guess is None else line.get("confidence"),
        guess_is_right=is_right,
    )


def abstention_scores(verdicts: Iterable[Verdict | None]) -> dict[str, float]:
    """Empty unless the model can abstain, or some question has no answer."""
    known = [verdict for verdict in verdicts if verdict]
    yes, no = ([v for v in known if v.has_answer == side] for side in (True, False))
    can_abstain = any(verdict.confidence is not None for verdict in known)
    if not (no or can_abstain):
        return {}
    scores = {"answered": fmean(verdict.answered for verdict in known)}
    if no:
        scores["no_answer_abstained"] = fmean(not verdict.answered for verdict in no)
    if no and yes:
        scores["has_answer_abstained"] = fmean(not verdict.answered for verdict in yes)
        scores |= {
            f"has_answer_{name}": fmean(v.scores[name] for v in yes) for name in ("em", "f1")
        }
    return scores | _musique_groups(known) | (_by_confidence(known) if can_abstain else {})


def _musique_groups(verdicts: Sequence[Verdict]) -> dict[str, float]:
    """MuSiQue-Full gives each id twice. A pair scores only if it is told apart rightly."""
    groups = map_reduce((v for v in verdicts if v.dataset == "musique"), lambda v: v.id).values()
    pairs = [sorted(own, key=lambda v: v.has_answer) for own in groups]
    pairs = [own for own in pairs if [verdict.has_answer for verdict in own] == [False, True]]
    return {
        f"group_{part}_sufficiency_f1": fmean(
            yes.scores.get(name, 0.0) * (yes.answered and not no.answered) for no, yes in pairs
        )
        for part, name in (("answer", "f1"), ("support", "sp_f1"))
        if pairs
    }


def _by_confidence(verdicts: Sequence[Verdict]) -> dict[str, float]:
    ranked = sorted(verdicts, key=lambda v: (-(v.confidence or 0), v.id, v.has_answer))
    scores = {
        f"accuracy_at_{share}": fmean(
            verdict.guess_is_right for verdict in ranked[: math.ceil(len(ranked) * share / 100)]
        )
        for share in SHARES
    }
    scores["calibration_error"] = _calibration_error(ranked)
    yes, no = (sorted(v.confidence or 0 for v in ranked if v.has_answer == side) for side in (1, 0))
    if yes and no:  # The probability that a question with an answer ranks above one without.
        beaten = fmean((bisect_left(no, value) + bisect_right(no, value)) / 2 for value in yes)
        scores["confidence_auc"] = beaten / len(no)
    return scores


def _calibration_error(verdicts: Sequence[Verdict]) -> float:
    """The mean gap between confidence and the share that is right, in ten bins of equal width."""
    gaps = map_reduce(
        verdicts,
        lambda verdict: min(int(10 * (verdict.confidence or 0)), 9),
        lambda verdict: (verdict.confidence or 0) - verdict.guess_is_right,
        math.fsum,
    )
    return math.fsum(map(abs, gaps.values())) / len(verdicts)
