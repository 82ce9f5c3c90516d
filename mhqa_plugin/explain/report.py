"""One self-contained HTML page that shows how each question was answered. No torch."""

from collections import Counter
from collections.abc import Sequence

from mhqa_plugin.explain.page.case import Case, Failure, describe_case
from mhqa_plugin.explain.page.rendering import render_page
from mhqa_plugin.prediction import Outcome
from mhqa_plugin.scoring import mean_scores
from mhqa_plugin.scoring.judgement import right_by_kind


def render_report(cases: Sequence[Outcome], title: str) -> str:
    """Each case is a question with its prediction, or None with `{"id": ..., "error": ...}`.

    The address `report.html#q3` opens the third case. docs/report.md describes the page.
    """
    described = [
        Failure(str(case[1]["id"]), case[1]["error"]) if case[0] is None else describe_case(*case)
        for case in cases
    ]
    scored = [case.scores for case in described if isinstance(case, Case) and case.scores]
    return render_page(
        title=title,
        cases=described,
        counts=Counter(case.verdict for case in described),
        num_scored=len(scored),
        gold_counts=Counter(case.gold_status for case in described if isinstance(case, Case)),
        num_declined=sum(isinstance(case, Case) and not case.answer for case in described),
        by_kind=right_by_kind(case for case in cases if case[0] and case[0].retrieved is not None),
        overall=mean_scores(scored),
    )
