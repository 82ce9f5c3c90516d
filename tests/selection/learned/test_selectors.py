import json

import pytest
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.models import load_archive

from mhqa_plugin.errors import InputError
from mhqa_plugin.records import parse_record
from mhqa_plugin.selection import PairSelector
from mhqa_plugin.selection.learned import CascadeSelector, ChainReader, ClassifierSelector
from mhqa_plugin.selection.learned.models import fit_cascade
from tests import helpers
from tests.helpers import DATA, TINY, predict, record, records, sample, succeed

QUESTIONS = [question.unlabelled() for question in sample()]
EDGES = [parse_record(record(context=record()["context"][:count])) for count in range(3)]


@pytest.fixture(scope="module")
def selectors(selector_archive):
    cascade = CascadeSelector(str(selector_archive("reranker")), margin=1e9)
    # Loud enough that the network, not the fast scorer, decides.
    cascade._stage.model.weight.fill_(1e5)
    classifier = ClassifierSelector(str(selector_archive("paragraphs")))
    return {"pairs": PairSelector(), "cascade": cascade, "classifier": classifier}


@pytest.mark.parametrize("name", ["pairs", "cascade", "classifier"])
def test_no_break_spaces_change_no_selection(name, selectors):
    swapped = [parse_record(item) for item in helpers.with_no_break_spaces(records())]
    assert selectors[name].select_batch(swapped) == selectors[name].select_batch(QUESTIONS)


@pytest.mark.parametrize("name", ["cascade", "classifier"])
def test_batches_agree_with_single_questions_of_any_size(name, selectors):
    questions = [*QUESTIONS[:4], *EDGES]
    selections = selectors[name].select_batch(questions)
    assert selections == [selectors[name].select(question) for question in questions]
    assert [sorted(selection.read) for selection in selections[-3:]] == [[], [0], [0, 1]]


def test_the_network_runs_only_below_the_margin(selector_archive, selectors):
    margins = [PairSelector().score_pairs(question).margin for question in QUESTIONS]
    cut = sum(sorted(margins)[7:9]) / 2
    cascade, rows = CascadeSelector(str(selector_archive("reranker")), margin=cut), []
    cascade._stage.model.weight.fill_(1e5)
    cascade._stage.model.encoder.register_forward_hook(
        lambda _, __, scores: rows.append(len(scores))
    )
    fast, always = (selectors[name].select_batch(QUESTIONS) for name in ("pairs", "cascade"))
    assert fast != always
    expected = [a if m < cut else f for m, a, f in zip(margins, always, fast, strict=True)]
    assert cascade.select_batch(QUESTIONS) == expected
    assert sum(rows) == cascade.num_reranked == 8


def test_top_n_or_a_threshold(selector_archive):
    archive = str(selector_archive("paragraphs"))
    line = predict(archive, DATA / "hotpot_dev.json")[0]
    between = sum(line["probabilities"][3:5]) / 2
    for options, count in [({}, 3), ({"threshold": between}, 4), ({"threshold": 1.0}, 2)]:
        selection = ClassifierSelector(archive, **options).select(QUESTIONS[0])
        assert list(selection.read) == line["ranking"][:count]
    with pytest.raises(ConfigurationError, match="not both"):
        ClassifierSelector(archive, 3, 0.1)
    with pytest.raises(ConfigurationError, match="needs a ChainReranker"):
        CascadeSelector(archive)
    with pytest.raises(InputError, match="Train it first"):
        CascadeSelector("absent.tar.gz")


def test_the_gold_chain_is_forced_in_for_training_alone():
    question = parse_record(record(supporting_facts=[["Salzburg", 0], ["Vienna", 0]]))
    reader = ChainReader(TINY, num_chains=1)
    for training in (True, False):
        (example,) = reader.examples([question], training)
        assert reader.instance(example)["labels"].values["right"].tolist() == [training]


def test_calibration_trusts_a_helpful_network_and_covers_the_mistakes():
    prior = torch.tensor([[lead, 0.0] for lead in (0.5, 1.0, 2.0, 3.0, 9.0, 9.5)])
    right = torch.tensor([[1, 0], [0, 1], [0, 1], [1, 0], [0, 1], [1, 0]])
    assert fit_cascade(prior, 3.0 * right, right, 0.7) == pytest.approx((2.0, 2.0), abs=0.01)
    assert fit_cascade(prior, -3.0 * right, right, 0.7)[0] == 0


def test_one_line_names_a_cascade_and_evaluate_reports_it(selector_archive, tmp_path):
    reranker = selector_archive("reranker")
    assert load_archive(reranker).model.margin.isfinite()
    line = f"{{ selector:: {{ type: 'cascade', archive: '{reranker}', margin: 99 }} }}"
    config = helpers.derived_config(tmp_path, "fixtures/hotpot_bfr.jsonnet", line)
    model = helpers.train(config, tmp_path / "run", {"data_loader.num_workers": 2})
    loaded = load_archive(model)
    assert loaded.dataset_reader.selector._stage is loaded.validation_dataset_reader.selector._stage
    for archive in (model, reranker):
        succeed("evaluate", archive, DATA / "hotpot_dev.json", "--output-file", tmp_path / "m.json")
        assert json.loads((tmp_path / "m.json").read_text())["selection_recall_at_5"] == 1


def test_two_cascades_on_one_network_keep_their_own_margins(selector_archive, tmp_path):
    never, always = (
        CascadeSelector(str(selector_archive("reranker")), 2, margin, 8, str(tmp_path))
        for margin in (0, 1e9)
    )
    for cascade in (never, always):
        cascade.select_batch(QUESTIONS[:3])
    assert (never.num_reranked, always.num_reranked) == (0, 3)
