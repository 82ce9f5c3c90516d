from collections import Counter
from random import Random

import pytest

from mhqa_plugin.dataset_readers import WikiHopReader
from mhqa_plugin.errors import RecordError
from mhqa_plugin.records import parse_record
from tests.helpers import TINY, reading_of

RECORD = {
    "query": "country ada lovelace",
    "candidates": ["england", "new england", "france"],
    "answer": "england",
    "supports": [
        "Ada Lovelace lived in London. She wrote.",
        "London is in England.",
        "New England.",
    ],
}


@pytest.mark.parametrize("num_candidates", [3, 79])
@pytest.mark.parametrize("window", [64, 512])
def test_every_candidate_meets_every_token_of_the_context(num_candidates, window):
    candidates = ["england", *(f"united kingdom number {n}" for n in range(num_candidates - 1))]
    item = RECORD | {"candidates": candidates, "supports": RECORD["supports"] * 30}
    reading, instance = reading_of(WikiHopReader(TINY, max_tokens=window), item)
    passage, windows = reading.passage, instance["text"].values["windows"].tolist()
    assert len(windows) > 1
    assert len(windows[0]) <= window
    assert all(
        row[: passage.question_length] == [*range(passage.question_length)] for row in windows
    )
    for span in passage.candidate_spans:
        met = Counter(
            p for row in windows if set(span) <= set(row) for p in row if p in passage.context
        )
        assert met == Counter(passage.context)
    assert {node.paragraph for node in passage.nodes[1:]} == set(range(90))


def test_the_subject_links_the_query_and_candidates_do_not():
    reading, instance = reading_of(WikiHopReader(TINY), RECORD | {"query": "England ada lovelace"})
    assert reading.graph.arrays["edges"][0].tolist() == [False, True, False, False, False]
    assert instance["candidates"].values["mentioned"].argmax(1).tolist() == [3, 4, 0]


def test_shuffling_moves_candidates_and_documents_but_not_the_label():
    reader = WikiHopReader(TINY)
    (example,) = reader.examples([parse_record(RECORD)], training=True)
    markers, openings = set(), set()
    for seed in range(20):
        instance = reader.instance(example, Random(seed))
        marker = instance["candidates"].values["markers"][instance["labels"].values["answer"]]
        passage, ids = instance["metadata"].metadata.passage, example.candidate_ids[0]
        assert passage.token_ids[marker + 1 : marker + 1 + len(ids)] == ids
        markers.add(marker)
        openings.add(passage.nodes[1].paragraph)
    assert len(markers) >= 3
    assert openings == {0, 1, 2}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"answer": "wales"}, "not one of the candidates"),
        ({"candidates": []}, "missing or empty"),
        ({"supports": ["No. " * 6000]}, "the limit is 3,000"),
        (
            {
                "candidates": ["england", *(f"{n:0100}" for n in range(400))],
                "supports": ["x" * 20_000],
            },
            "with these candidates the limit is 11,111",
        ),
        ({"supports": ["x" * 199_000] * 3}, "the limit is 500,000"),
    ],
)
def test_bad_records(change, cause):
    with pytest.raises(RecordError, match=cause):
        reading_of(WikiHopReader(TINY), RECORD | change)
