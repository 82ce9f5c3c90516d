from collections import Counter

import pytest
import torch
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.dataset_readers import MultiHopReader
from mhqa_plugin.training.confidence import fit_logistic
from mhqa_plugin.training.data_loader import QuestionDataLoader
from tests import helpers
from tests.helpers import DATA, TINY

PATHS = {"hotpot": DATA / "hotpot_dev.json", "2wiki": DATA / "2wiki_train.json"}


def loader_of(**options):
    return QuestionDataLoader(MultiHopReader(TINY), PATHS, **options)


def questions(batches):
    return [reading.question for batch in batches for reading in batch["metadata"]]


def test_weights_and_derived_records_shape_training_alone():
    loader = loader_of(weights={"hotpot": 0.5, "2wiki": 2.5}, derive={"hop_removed": 1})
    assert Counter(q.dataset for q in questions(loader)) == {"hotpot": 16, "2wiki": 4}
    loader.start_training()
    epochs = [questions(loader) for loader.epoch in (0, 1, 0)]
    for epoch in epochs:
        assert Counter(q.dataset for q in epoch) == {"hotpot": 16, "2wiki": 20}
        assert 8 < sum(not q.labels.answers for q in epoch) < 28
    assert epochs[0] == epochs[2]
    assert {q.id for q in epochs[0]} != {q.id for q in epochs[1]}
    assert len(loader) == len(list(loader)) == 5


def test_each_data_set_has_its_share_of_the_hold_out_and_nothing_is_derived_from_it():
    loader = loader_of(hold_out=0.5, derive={"hop_removed": 1})
    loader.start_training()
    held_out = questions(loader.held_out_batches())
    assert Counter(q.dataset for q in held_out) == {"hotpot": 8, "2wiki": 2}
    assert {q.id for q in held_out}.isdisjoint(q.id.split()[0] for q in questions(loader))


@pytest.mark.parametrize("weights", [{"musique": 1}, {"hotpot": -1}, {"hotpot": 0, "2wiki": 0}])
def test_weights_that_cannot_be_meant_are_refused(weights):
    def length():
        loader = loader_of(weights=weights)
        loader.start_training()
        return len(loader)

    with pytest.raises(ConfigurationError, match=r"data_loader\.weights"):
        length()


def test_a_logistic_fit_finds_the_true_odds_and_moves_them_to_another_share():
    torch.manual_seed(0)
    features = torch.randn(4000, 2)
    outcomes = torch.rand(4000) < (2 * features[:, 0]).sigmoid()
    assert fit_logistic(features, outcomes).tolist() == pytest.approx([2, 0, 0], abs=0.15)
    assert fit_logistic(features, outcomes, 0.88).tolist() == pytest.approx([2, 0, 2], abs=0.2)
    assert fit_logistic(features[:12], outcomes[:12]) is None


def test_the_fitted_calibration_is_in_the_archive(tmp_path):
    overrides = {"data_loader.hold_out": 30, "validation_data_path": None}
    archive = helpers.train("fixtures/multi_hop.jsonnet", tmp_path / "run", overrides)
    weights = torch.load(archive.parent / "best.th")["calibration.weights"]
    assert weights[0].all()


def test_a_corpus_a_hold_out_and_shares_by_the_data_sets_name():
    paths = PATHS | {"folder": DATA / "folder_questions.jsonl"}
    options = {"corpus": {"folder": str(DATA.parent / "documents")}, "hold_out": ["2wiki"]}
    loader = QuestionDataLoader(
        MultiHopReader(TINY), paths, derive={"lower_case": {"folder": 1}}, **options
    )
    loader.start_training()
    assert Counter((q.retrieved is not None, q.text.islower()) for q in questions(loader)) == {
        (False, False): 16,
        (True, False): 5,
        (True, True): 5,
    }
    assert [q.dataset for q in questions(loader.held_out_batches())] == ["2wiki"] * 4
    with pytest.raises(ConfigurationError, match="derive names 'hotpt'"):
        loader_of(derive={"lower_case": {"hotpt": 1}})


def test_held_out_records_rejoin_in_the_last_epoch_of_the_same_length():
    loader = loader_of(hold_out=0.25, hold_out_rejoins=True, derive={"hop_removed": 1})
    loader.start_training()
    held_out = {q.id for q in questions(loader.held_out_batches())}
    early, last = (
        [q.id.split()[0] for q in questions(loader)] for loader.is_last_epoch in (False, True)
    )
    assert len(held_out) == 5 and held_out.isdisjoint(early) and held_out < set(last)
    assert len(early) == len(last) == 40


def test_a_few_records_move_an_earlier_fit_and_many_replace_it():
    torch.manual_seed(0)
    features, prior = torch.randn(20_000, 1), torch.tensor([1.0, -2.0])
    outcomes = torch.rand(20_000) < (3 * features[:, 0] + 1).sigmoid()
    slope, bias = fit_logistic(features[:12], outcomes[:12], prior=prior)
    assert slope == pytest.approx(1, abs=0.15) and -1.5 < bias < 1
    assert fit_logistic(features, outcomes, prior=prior).tolist() == pytest.approx([3, 1], abs=0.2)


def test_fine_tuning_fits_the_confidence_again(tmp_path):
    overrides = {"data_loader.hold_out": 30, "validation_data_path": None}
    start = helpers.train("fixtures/multi_hop.jsonnet", tmp_path / "run", overrides)
    given = {"model.archive_file": str(start), "train_data_path": str(DATA / "hotpot_dev.json")}
    tuned = helpers.train("training_configs/fine_tune.jsonnet", tmp_path / "tuned", given)
    old, new = (
        torch.load(run.parent / "best.th")["calibration.weights"][0] for run in (start, tuned)
    )
    assert old[-1] != new[-1] and torch.allclose(old[:-1], new[:-1], atol=0.3)
