import pytest

from mhqa_plugin.retrieval import Retriever

FORMS = {
    "maxRetryCount": ["max retry count", "max_retry_count", "MAX-RETRY-COUNT", "MaxRetryCount"],
    "sign-off": ["signoff", "sign off", "sign_off"],
    "v1.2.0": ["1.2.0", "V1.2.0", "version 1.2"],
    "C": ["c"],
    "C++": ["c++", "C++17"],
    "C#": ["c#"],
    "Python3": ["python 3"],
}
RIVALS = ["2.1.0", "0.2.1", "1.0.2", "max speed", "retry twice", "head count", "road sign"]


@pytest.mark.parametrize("name", ["bm25", "breadth_first"])
@pytest.mark.parametrize("is_asked", [False, True])
def test_a_term_finds_its_other_spellings_and_not_its_neighbours(tmp_path, name, is_asked):
    for turn in range(4):
        (docs := tmp_path / str(turn)).mkdir()
        pairs = [(form, others[turn % len(others)]) for form, others in FORMS.items()]
        pairs = [pair[::-1] if is_asked else pair for pair in pairs]
        for number, text in enumerate([*RIVALS, *(written for written, _ in pairs)]):
            (docs / f"{'x' * number}y.txt").write_text(f"we keep notes on {text} here")
        retriever = Retriever.by_name(name)(str(docs))
        for written, asked in pairs:
            best = retriever.passage(retriever.search(f"what about {asked}?")[0])
            assert best["text"] == f"we keep notes on {written} here", asked
