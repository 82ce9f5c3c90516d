import json
import random
import time
from dataclasses import replace

import pytest

from mhqa_plugin.records import Paragraph, parse_record
from mhqa_plugin.selection import PairSelector, pair_selector
from mhqa_plugin.selection.pair_selector import grow_selection
from mhqa_plugin.selection.pool import POOL_SIZE
from tests.helpers import DATA, record, sample, succeed


def exact_share(selector, questions):
    hits = [set(selector.select(q.unlabelled()).chain) == set(q.labels.gold) for q in questions]
    return sum(hits) / len(hits)


def test_the_shipped_weights_find_the_samples_chains():
    assert exact_share(PairSelector(), sample("hotpot_train.json")) > 0.85


@pytest.mark.parametrize("count", range(4))
def test_any_number_of_paragraphs(count):
    question = parse_record(record(context=record()["context"][:count]))
    selection = PairSelector().select(question)
    assert sorted(selection.ranking) == list(range(count))
    assert len(selection.read) == min(count, 2)


def test_copies_and_empty_paragraphs_are_passed_over():
    context = [["Empty", []], *record()["context"], *record()["context"]]
    assert PairSelector().select(parse_record(record(context=context))).ranking == (3, 1, 2)


def test_the_order_of_paragraphs_changes_no_choice():
    for question in sample():
        flipped = replace(question, paragraphs=question.paragraphs[::-1])
        a, b = ({q.name_of(i) for i in PairSelector().select(q).read} for q in (question, flipped))
        assert a == b


def test_the_ranking_grows_along_the_best_pairs_that_touch_it():
    selection = grow_selection([(4, 2), (0, 1), (3, 2), (1, 3), (0, 4)], 4)
    assert (selection.ranking, selection.read, selection.chain) == (
        (4, 2, 3, 1, 0),
        (4, 2, 3, 1),
        (4, 2),
    )


def test_a_pool_of_a_thousand_is_narrowed_in_under_a_second(monkeypatch):
    generator = random.Random(0)
    vocabulary = " ".join(p.text for q in sample() for p in q.paragraphs).replace(".", "").split()
    question = parse_record(record())
    noise = [
        Paragraph(f"Page {n}", " ".join(generator.choices(vocabulary, k=120))) for n in range(997)
    ]
    pool = generator.sample([*noise, *question.paragraphs], 1000)
    sizes, features = [], pair_selector.pair_features
    monkeypatch.setattr(
        pair_selector, "pair_features", lambda q, bags: sizes.append(len(bags)) or features(q, bags)
    )
    began = time.process_time()
    selection = PairSelector().select(replace(question, paragraphs=tuple(pool)))
    assert time.process_time() - began < 1
    assert sizes == [POOL_SIZE]
    assert {pool[index].title for index in selection.read} == {"Mozart", "Salzburg"}


def test_refitted_weights_serve_as_a_selector(tmp_path):
    succeed("mhqa", "fit-selector", DATA / "hotpot_train.json", "-o", tmp_path / "weights.json")
    shipped = json.loads((pair_selector.SHIPPED_WEIGHTS / "hotpot.json").read_text())
    assert json.loads((tmp_path / "weights.json").read_text()).keys() == shipped.keys()
    assert exact_share(PairSelector(weights=str(tmp_path / "weights.json")), sample()) > 0.8
