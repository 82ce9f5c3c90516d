"""Checks on real records, in the folder that MHQA_DATA names."""

import json

import pytest

from mhqa_plugin.errors import InputError
from mhqa_plugin.records import read_questions
from mhqa_plugin.selection import PairSelector
from tests import helpers
from tests.helpers import ROOT, predict, succeed
from tests.selection.test_pair_selector import exact_share

pytestmark = pytest.mark.real_data


def test_the_fast_scorer_keeps_its_exactness(real_data):
    assert (
        exact_share(PairSelector(), list(read_questions(real_data / "hotpot_dev.jsonl.gz"))) > 0.91
    )


def test_nearly_every_training_answer_gets_a_label(real_data):
    config = ROOT / "fixtures/hotpot_bfr.jsonnet"
    arguments = ("mhqa", "inspect", config, real_data / "hotpot_dev.jsonl.gz", "--training")
    report = json.loads(succeed(*arguments).out)
    counts = {name: count / report["records"] for name, count in report["counts"].items()}
    assert counts["bad_record"] == counts["gold_paragraph_missing"] == 0
    assert counts["answer_cut_off"] + counts["answer_not_in_context"] < 0.05
    assert counts["question_has_no_edge"] < 0.05


def test_every_form_is_answered_or_refused_for_its_cause(real_data, archive):
    answers = {}
    for path in sorted((real_data / "forms").glob("hotpot_*")):
        if "react" in path.name:
            with pytest.raises(InputError, match='"context" is missing'):
                list(read_questions(path))
            continue
        for question, line in zip(
            read_questions(path), predict(archive("hotpot_bfr"), path), strict=True
        ):
            found = (line["answer"], line["supporting_facts"])
            assert answers.setdefault((question.text, question.paragraphs), found) == found
    assert len(answers) > 10


@pytest.mark.parametrize("name", ["wikihop_masked", "medhop"])
@pytest.mark.parametrize("reasoner", ["bfr", "dfgn"])
def test_the_longest_records_train_and_are_read_whole(name, reasoner, real_data):
    reader, model = helpers.build(f"fixtures/wikihop_{reasoner}.jsonnet")
    questions = read_questions(real_data / f"{name}.jsonl.gz")
    question = max(questions, key=lambda q: sum(len(paragraph.text) for paragraph in q.paragraphs))
    batch = helpers.batch_of(reader, [question])
    model(**batch)["loss"].backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    (line,) = model.eval().forward_on_instances([reader.text_to_instance(question)])
    read = "".join(node["text"] for node in line["reasoning"]["nodes"][1:])
    assert "".join(read.split()) == "".join("".join(p.text for p in question.paragraphs).split())
    assert sum(line["candidates"].values()) == pytest.approx(1, abs=1e-4)
