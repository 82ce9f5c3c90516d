import shutil
from unittest import mock

import numpy as np
import pytest
import spacy

from mhqa_plugin.dataset_readers import HotpotReader, MultiHopReader, WikiHopReader
from mhqa_plugin.errors import InputError
from mhqa_plugin.graphs import SpacyRecognizer
from mhqa_plugin.selection import BeamSelector, ParagraphSelector, Selection
from mhqa_plugin.selection.learned import CascadeSelector, ClassifierSelector
from mhqa_plugin.storage.cache import ResultCache
from mhqa_plugin.training import QuestionDataLoader
from tests import helpers
from tests.helpers import DATA, TINY, records, sample, write_lines

DEV = DATA / "hotpot_dev.json"


@pytest.fixture(autouse=True)
def cache_file(tmp_path, monkeypatch):
    monkeypatch.setenv("ALLENNLP_CACHE_ROOT", str(tmp_path / "cache"))
    return tmp_path / "cache" / "mhqa" / "preprocessing.sqlite"


def prepared(component, data=DEV, reader=HotpotReader, **options):
    """What a loader makes of a file, and how many items the component had to work on."""
    role, method = (
        ("recognizer", "find") if hasattr(component, "find") else ("selector", "select_batch")
    )
    loader = QuestionDataLoader(reader(TINY, **{role: component}), data, **options)
    with mock.patch.object(component, method, wraps=getattr(component, method)) as spy:
        readings = [instance["metadata"].metadata for instance in loader.iter_instances()]
    work = sum(len(call.args[0]) for call in spy.call_args_list)
    return [(reading.selection, reading.passage.nodes) for reading in readings], work


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("kind", ["spacy", "wikihop", "classifier", "cascade"])
def test_work_is_done_once(kind, workers, stand_in_spacy_model, selector_archive, cache_file):
    def run(**options):
        if kind == "classifier":
            return prepared(ClassifierSelector(str(selector_archive("paragraphs"))), **options)
        if kind == "cascade":
            return prepared(CascadeSelector(str(selector_archive("reranker"))), **options)
        source = (DATA / "wikihop_dev.json", WikiHopReader) if kind == "wikihop" else ()
        return prepared(SpacyRecognizer(str(stand_in_spacy_model)), *source, **options)

    expected, work = run(cache=False)
    assert work and not cache_file.exists()
    assert run(num_workers=workers)[0] == expected
    assert run() == (expected, 0)


def test_the_key_is_the_content_and_not_the_name(selector_archive, tmp_path):
    prepared(ClassifierSelector(str(selector_archive("paragraphs"))))
    changed = [given | {"_id": f"other {n}", "answer": "x"} for n, given in enumerate(records())]
    changed[3]["context"][0][1][0] += " Indeed."
    changed[5]["question"] += " Really?"
    moved = shutil.copy(selector_archive("paragraphs"), tmp_path)
    assert prepared(ClassifierSelector(moved), write_lines(tmp_path / "a.jsonl", changed))[1] == 2


def test_every_setting_of_a_selector_is_in_the_key(selector_archive):
    paragraphs, reranker = (str(selector_archive(name)) for name in ("paragraphs", "reranker"))
    for kind, archive, options in [
        (ClassifierSelector, paragraphs, {}),
        (ClassifierSelector, paragraphs, {"num_paragraphs": 2}),
        (ClassifierSelector, paragraphs, {"threshold": 0.1}),
        (CascadeSelector, reranker, {}),
        (CascadeSelector, reranker, {"num_paragraphs": 3}),
        (CascadeSelector, reranker, {"margin": 77}),
    ]:
        assert prepared(kind(archive, **options))[1] == len(records())


def test_a_changed_model_or_a_subclass_gets_no_old_entities(stand_in_spacy_model, tmp_path):
    class Own(SpacyRecognizer):
        pass

    folder = str(shutil.copytree(stand_in_spacy_model, tmp_path / "spacy"))
    first, work = prepared(SpacyRecognizer(folder))
    assert prepared(SpacyRecognizer(folder, labels=["DATE"]))[1] == work
    assert prepared(Own(folder))[1] == prepared(Own(folder))[1] >= work
    spacy.blank("en").to_disk(folder)
    assert prepared(SpacyRecognizer(folder))[0] != first


def test_a_selector_of_your_own_may_rank_with_numpy():
    class Longest(ParagraphSelector):
        cache_key = "longest"

        def select(self, question):
            lengths = [-len(paragraph.text) for paragraph in question.paragraphs]
            return Selection(tuple(np.argsort(lengths)), 2, 2)

    expected, _ = prepared(Longest(), cache=False)
    assert prepared(Longest())[0] == expected
    assert prepared(Longest()) == (expected, 0)


def test_prediction_writes_nothing(stand_in_spacy_model, cache_file):
    reader = HotpotReader(TINY, recognizer=SpacyRecognizer(str(stand_in_spacy_model)))
    assert len(QuestionDataLoader(reader, DEV))
    cache_file.unlink()
    reader.examples(sample())
    assert not cache_file.exists()


@pytest.mark.parametrize("spoilt", ["file", "folder"])
def test_an_unusable_cache_costs_one_warning(spoilt, stand_in_spacy_model, cache_file, caplog):
    (cache_file.parent if spoilt == "file" else cache_file.parents[1]).mkdir(parents=True)
    (cache_file if spoilt == "file" else cache_file.parent).write_text("mhqa" * 999)
    recognizer = SpacyRecognizer(str(stand_in_spacy_model))
    assert prepared(recognizer)[0] == prepared(recognizer, cache=False)[0]
    assert caplog.text.count("Going on without the cache") == 1


class Padding:
    """Gives ten kilobytes for each number, and notes which it was asked for."""

    cache_key = "padding"

    def __init__(self, path):
        self.path = path

    def computed(self, numbers):
        asked, cache = [], ResultCache()

        def compute(items):
            asked.extend(items)
            return [f"{item:<10000}" for item in items]

        with cache.kept_in(self.path):
            assert list(map(int, cache.results(self, compute, numbers))) == list(numbers)
        return asked


def test_the_file_keeps_to_its_limit_and_loses_the_oldest_first(cache_file, monkeypatch):
    monkeypatch.setenv("MHQA_CACHE_MB", "1")
    padding = Padding(cache_file)
    for first in range(0, 400, 20):
        padding.computed(range(first, first + 20))
        assert cache_file.stat().st_size <= 10**6
    assert padding.computed(range(350, 400)) == []
    assert padding.computed([0]) == [0]


def test_a_lowered_limit_shrinks_the_file_and_one_call_may_exceed_it(cache_file, monkeypatch):
    Padding(cache_file).computed(range(300))
    assert cache_file.stat().st_size > 3 * 10**6
    monkeypatch.setenv("MHQA_CACHE_MB", "1")
    Padding(cache_file).computed(range(300, 600))
    assert cache_file.stat().st_size <= 10**6


def test_a_limit_of_zero_stores_nothing_and_a_bad_one_is_named(cache_file, monkeypatch):
    monkeypatch.setenv("MHQA_CACHE_MB", "0")
    assert Padding(cache_file).computed([1]) == [1]
    assert not cache_file.exists()
    monkeypatch.setenv("MHQA_CACHE_MB", "1 GB")
    with pytest.raises(InputError, match="MHQA_CACHE_MB must be a whole number"):
        Padding(cache_file).computed([1])


def test_a_cached_selection_keeps_its_probabilities(tmp_path):
    class Cached(BeamSelector):
        cache_key = "cached"

    reader, questions = MultiHopReader(helpers.TINY, Cached()), helpers.sample()[:3]
    expected = reader.select(questions)
    with reader.cache.kept_in(tmp_path / "results.sqlite"):
        assert reader.select(questions) == expected
        with mock.patch.object(Cached, "select", side_effect=AssertionError):
            assert reader.select(questions) == expected
    assert len(set(expected[0].probabilities)) > 2
