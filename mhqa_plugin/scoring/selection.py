"""How well paragraphs were chosen."""

from collections.abc import Sequence

from mhqa_plugin.records.question import Question

RECALL_DEPTHS = (2, 3, 5)
RETRIEVAL_DEPTHS = (2, 5, 10)


def score_selection(
    question: Question, read: Sequence[int], ranking: Sequence[int]
) -> dict[str, float]:
    """Whether the ranking starts with exactly the gold paragraphs, and the share of those that
    were read or ranked among the first k. One that the context lacks counts as missed."""
    if question.labels is None or not question.labels.num_gold:
        return {}
    gold = set(question.labels.gold)
    wanted = max(question.labels.num_gold, len(gold))
    return {
        "selection_em": float(set(ranking[:wanted]) == gold and len(gold) == wanted),
        "selection_recall": len(gold.intersection(read)) / wanted,
        **{
            f"selection_recall_at_{k}": len(gold.intersection(ranking[:k])) / wanted
            for k in RECALL_DEPTHS
        },
        **score_retrieval(question),
    }


def score_retrieval(question: Question) -> dict[str, float]:
    """Over a corpus, the share of the gold paragraphs among the first k that were retrieved."""
    if question.retrieved is None or question.labels is None or not question.labels.num_gold:
        return {}
    gold, wanted = question.labels.gold, question.labels.num_gold
    return {
        f"retrieval_recall_at_{k}": sum(place < k for place in gold) / wanted
        for k in RETRIEVAL_DEPTHS
    }
