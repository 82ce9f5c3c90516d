import pytest
import spacy
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.graphs import RuleRecognizer, SpacyRecognizer
from mhqa_plugin.graphs.recognizer import NameMatcher, entity_key
from tests.helpers import sample


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Which river did Ludwig van Beethoven see in 1792?", ["Ludwig van Beethoven", "1792"]),
        ("The Bank of England is in London, England.", ["Bank of England", "London", "England"]),
        ("J. R. R. Tolkien's books sold in the US.", ["J. R. R. Tolkien", "US"]),
        ("He was king of the land, with 12345 men.", []),
        ("Émile Zola wrote it.", ["Émile Zola"]),
    ],
)
def test_rules(text, expected):
    (mentions,) = RuleRecognizer().find([text])
    assert [text[start:end] for start, end, _ in mentions] == expected


def test_names_match_longest_first_on_word_boundaries_in_any_case():
    text = "İİ New York City is not in Yorkshire, and İzmir is not in YORK; it is far."
    names = ["york", "new york", "new york city", "İzmir", "it"]
    found = NameMatcher(map(entity_key, names)).find(text)
    assert [text[start:end] for start, end, _ in found] == ["New York City", "İzmir", "YORK"]


@pytest.mark.skipif(not spacy.util.is_package("en_core_web_sm"), reason="needs en_core_web_sm")
def test_spacy_finds_entities_and_is_saved_with_the_run(tmp_path, monkeypatch):
    text = "Marie Curie moved to Paris in 1891."
    (mentions,) = SpacyRecognizer(serialization_dir=str(tmp_path)).find([text])
    assert [mention.key for mention in mentions] == ["marie curie", "paris", "1891"]
    monkeypatch.setattr(spacy.util, "is_package", lambda name: False)
    assert SpacyRecognizer(serialization_dir=str(tmp_path)).find([text]) == [mentions]


def test_a_missing_spacy_model_is_not_swapped():
    with pytest.raises(ConfigurationError, match="python -m spacy download xx_absent"):
        SpacyRecognizer("xx_absent")


@pytest.mark.skipif(not spacy.util.is_package("en_core_web_sm"), reason="needs en_core_web_sm")
def test_spacy_runs_only_what_its_entities_need():
    texts = [paragraph.text for paragraph in sample()[0].paragraphs]
    whole, recognizer = spacy.load("en_core_web_sm"), SpacyRecognizer()
    assert recognizer._pipeline.pipe_names == ["ner"]
    found = [[mention[:2] for mention in mentions] for mentions in recognizer.find(texts)]
    assert found == [[(e.start_char, e.end_char) for e in whole(text).ents] for text in texts]
