import json
from random import Random

import pytest
import torch
import transformers

from mhqa_plugin.corpus.documents import Passage
from mhqa_plugin.corpus.index.terms import names_of
from mhqa_plugin.records import parse_record
from mhqa_plugin.retrieval import Bm25Retriever, BreadthFirstRetriever
from mhqa_plugin.retrieval.features import NUM_FEATURES
from mhqa_plugin.retrieval.pool import Pool
from mhqa_plugin.retrieval.scorer import (
    PoolScorer,
    _loss,
    cases_of,
    fit_scorer,
    write_pooled,
)
from mhqa_plugin.scoring import score_question
from mhqa_plugin.scoring.selection import score_retrieval
from tests.helpers import ROOT, TINY, record, sample, with_no_break_spaces, write_lines

FOLDER = str(ROOT / "fixtures" / "documents")
KINDS = [Bm25Retriever, BreadthFirstRetriever]


def ask(retriever, text):
    return retriever.fill([parse_record({"question": text}, needs_context=False)])[0].retrieved


@pytest.mark.parametrize(
    ("question", "needed"),
    [
        ("Who leads the team that approves parental leave?", ["twenty weeks", "Solvang"]),
        ("who leads the team that keeps the travel lift?", ["40 tonnes", "Dudzik"]),
        ("In which city is the system for a doctor's note run?", ["foreman", "Bergen"]),
        ("When do the gates open in winter?", ["seven"]),
    ],
)
def test_the_evidence_comes_first(question, needed):
    first = ask(BreadthFirstRetriever(FOLDER), question)[:3]
    assert all(any(words in passage["text"] for passage in first) for words in needed)


@pytest.mark.parametrize(
    ("first", "second", "way"),
    [
        ("Ask [them](sub/b.md) for oars.", "Quiet people.", "hyperlink"),
        (
            "Ask [them](/sub/b/#the-end) for oars.",
            "# A\nNo.\n# The end\nQuiet people.",
            "hyperlink",
        ),
        ("Ask Blue Shed for oars.", "# Blue Shed\nQuiet people.", "name"),
        ("Ask the BSC for oars.", "Quiet people run the Blue Shed Crew (BSC).", "name"),
        ("Ask Blue Shed Crew for oars.", "Quiet people run the Blue Shed Crew (BSC).", "name"),
        ("Ask the day crew for oars.", "**Day crew**: Quiet people.", "name"),
        ("Ask a Keeper for oars.", 'Here "Keeper" means Quiet people.', "name"),
        ("The oars need varnish.", "Quiet people sell varnish.", "second_search"),
    ],
)
def test_each_kind_of_link_is_followed(tmp_path, first, second, way):
    (tmp_path / "sub").mkdir()
    (tmp_path / "one.md").write_text(first)
    (tmp_path / "sub" / "b.md").write_text(second)
    found = ask(BreadthFirstRetriever(str(tmp_path)), "Where are oars?")
    (route,) = [passage["reached"] for passage in found if "Quiet" in passage["text"]]
    assert (route["by"], route["after"]) == (way, "one")
    assert len(ask(Bm25Retriever(str(tmp_path)), "Where are oars?")) == 1


def test_a_passage_without_a_title_is_named_by_its_opening():
    assert names_of(Passage("Ada Maria Berg (born 1950) sails.")) == ["ada maria berg", "ada berg"]


@pytest.mark.parametrize("titled", [True, False])
def test_following_links_beats_one_search(tmp_path, titled):
    questions = [q for q in sample("hotpot_train.json") + sample() if q.labels.gold]
    corpus = str(write_pooled(questions, tmp_path / "p.jsonl", titled))

    def recall(kind):
        filled = kind(corpus).fill(questions)
        return sum(
            {q.paragraphs[i].text for i in q.labels.gold} == {p.text for p in new.paragraphs[:2]}
            for q, new in zip(questions, filled, strict=True)
        )

    assert recall(BreadthFirstRetriever) > recall(Bm25Retriever)


@pytest.mark.parametrize("kind", KINDS)
def test_a_question_is_never_query_syntax(kind):
    retriever, random = kind(FOLDER), Random(0)
    for text in ("Reyl's", "at -5 degrees", 'pontoons AND NOT "life', "id:manifest pontoons*"):
        assert ask(retriever, text)[0]["source"] == "safety.txt"
    for _ in range(60):
        parts = [*"+-:\"'()[]{}^~*\\/\0", " ", " team ", " OR ", "é", "中", "x" * 300]
        found = ask(retriever, "?" + "".join(random.choices(parts, k=12)))
        assert [p["chance"] for p in found] == sorted((p["chance"] for p in found), reverse=True)
    assert ask(retriever, "What is the?") == ask(retriever, "Zebras?") == ()


def test_a_no_break_space_changes_nothing(tmp_path):
    rows = [{"text": p.text} for question in sample() for p in question.paragraphs]
    chances = [
        [p["chance"] for p in ask(BreadthFirstRetriever(str(path)), sample()[0].text)[:3]]
        for path in (
            write_lines(tmp_path / "a.jsonl", rows),
            write_lines(tmp_path / "b.jsonl", with_no_break_spaces(rows)),
        )
    ]
    assert chances[0] == pytest.approx(chances[1], abs=1e-4)


def test_labels_move_to_the_passages_and_a_missing_one_counts(tmp_path):
    context = record()["context"]
    rows = [{"title": title, "text": text} for title, text in context[:2]]
    retriever = BreadthFirstRetriever(str(write_lines(tmp_path / "p.jsonl", rows)))
    for given in (record(), record(context=None)):
        (question,) = retriever.fill([parse_record(given, needs_context=False)])
        assert [question.name_of(index) for index in question.labels.gold] == ["Mozart"]
        assert set(score_retrieval(question).values()) == {0.5}
        line = {"answer": "", "supporting_facts": [["Mozart", 1]]}
        assert score_question(line, question)["sp_recall"] == 0.5
    flagged = [{"title": t, "text": "".join(s), "is_supporting": t != "Vienna"} for t, s in context]
    (question,) = retriever.fill([parse_record(record(context=flagged, supporting_facts=None))])
    assert score_question({"supporting_paragraphs": [0]}, question)["sp_recall"] == 0.5


@torch.no_grad()
def test_the_scorer_against_a_loop():
    torch.manual_seed(0)
    scorer, count = PoolScorer(*NUM_FEATURES), 4
    nodes, edges = torch.randn(6, NUM_FEATURES[0]), torch.randn(6, 6, NUM_FEATURES[1])
    states = list(scorer.of_nodes(nodes[:count]))
    for step in scorer.rounds:
        new = []
        for j in range(count):
            messages = torch.stack(
                [
                    scorer.output(states[i]).sigmoid()
                    * (
                        scorer.of_edges(edges[i, j])
                        + step.sender(states[i])
                        + step.receiver(states[j])
                    ).relu()
                    for i in range(count)
                    if i != j
                ]
            )
            new.append(
                states[j] + step.update(torch.cat([states[j], messages.amax(0), messages.sum(0)]))
            )
        states = new
    found = scorer(nodes[None], edges[None], (torch.arange(6) < count)[None])[-1, 0, :count]
    torch.testing.assert_close(found, scorer.output(torch.stack(states))[:, 0])


def test_fitting_lowers_the_loss(tmp_path):
    cases, scorer = list(cases_of(sample("hotpot_train.json"))), PoolScorer(*NUM_FEATURES)
    assert all(case.nodes.isfinite().all() and case.edges.isfinite().all() for case in cases)
    before, weights = _loss(scorer, cases), fit_scorer(cases, epochs=20)
    scorer.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    assert _loss(scorer, cases) < before / 2
    (tmp_path / "w.json").write_text(json.dumps(weights))
    assert ask(BreadthFirstRetriever(FOLDER, weights=str(tmp_path / "w.json")), "Which team?")


def test_a_reranker_orders_the_first_search(tmp_path):
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(TINY, num_labels=1, initializer_range=0.5)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(TINY).save_pretrained(tmp_path)
    retriever, text = BreadthFirstRetriever(FOLDER, reranker=str(tmp_path)), "Which team is it?"
    (pool := Pool(retriever.index, text)).start(retriever._reranker)
    logits = [retriever._reranker._logit(text, retriever.index.get(key)) for key in pool.scores]
    assert len(logits) > 3 and logits == sorted(logits, reverse=True)
    chances = {hit.id: hit.chance for hit in retriever.search(text)}
    assert chances[next(iter(pool.scores))] >= 0.6
    assert retriever.search("Zebras?") == []
