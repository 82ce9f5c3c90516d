from random import Random
from types import SimpleNamespace

import pytest
import torch
import transformers
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.records import parse_record
from mhqa_plugin.storage.cache import ResultCache
from mhqa_plugin.training.preparation import Variants, derived_from, pack
from mhqa_plugin.training.question_writer import QuestionWriter, may_answer, stands_alone
from tests.helpers import TINY, sample

TOKENIZER = transformers.AutoTokenizer.from_pretrained(TINY)
TEXT = "Salzburg is a city. The Salzach flows through it on its way to the north."
RECORD = parse_record({"question": "Old?", "paragraphs": {"Inn": "A river.", "Salzburg": TEXT}})
ASKED = "Which river flows through Salzburg?"


def written(answer, sureness, monkeypatch):
    """By a writer that asks ASKED, and an answerer that points at `answer`."""
    tokens, start = TOKENIZER(ASKED, f"Salzburg: {TEXT}"), f"Salzburg: {TEXT}".find(answer)
    ends = (
        [tokens.char_to_token(c, sequence_index=1) for c in (start, start + len(answer) - 1)]
        if answer
        else [0, 0]
    )
    logits = sureness * torch.eye(len(tokens.input_ids))[ends].unsqueeze(1)
    writer = QuestionWriter("writer", "answerer")
    writer._answerer = (
        TOKENIZER,
        lambda **_: SimpleNamespace(start_logits=logits[0], end_logits=logits[1]),
    )
    monkeypatch.setattr(writer, "_questions", lambda tasks: [ASKED] * len(tasks))
    return writer.write([RECORD], [Random(0)], ResultCache())[0]


def test_the_answerer_labels_the_question_if_it_is_sure(monkeypatch):
    question = written("The Salzach", 20, monkeypatch)
    assert (question.text, question.paragraphs) == (ASKED, RECORD.paragraphs)
    labels = question.labels
    assert (labels.answers, labels.facts, labels.gold) == (
        ("The Salzach",),
        (("Salzburg", 1),),
        (1,),
    )
    assert written("", 20, monkeypatch).labels.answers == ()
    assert written("The Salzach", 1, monkeypatch) is None


def test_a_question_follows_from_its_seed_and_opens_with_a_question_word(tmp_path):
    sizes = {"d_model": 8, "d_ff": 8, "d_kv": 4, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=len(TOKENIZER), decoder_start_token_id=1, **sizes)
    torch.manual_seed(0)
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    TOKENIZER.save_pretrained(tmp_path)
    writer = QuestionWriter(str(tmp_path), "answerer")
    tasks = [SimpleNamespace(title="Salzburg", sentence=TEXT, seed=seed) for seed in range(8)]
    questions = writer._questions(tasks)
    assert writer._questions(tasks[::-1]) == questions[::-1]
    assert {question.strip()[0] for question in questions} <= {"W", "H"}


@pytest.mark.parametrize(
    ("question", "stands"),
    [(ASKED, True), ("What is the name of the river?", False), (ASKED[:-1], False)],
)
def test_a_question_must_say_what_it_is_about(question, stands):
    assert stands_alone(question, "Salzburg") == stands


@pytest.mark.parametrize(
    ("answer", "question", "may"),
    [("Salzach", ASKED, True), ("Salzburg", ASKED, False), ("1756", "How many lived?", False)],
)
def test_an_answer_must_tell_something(answer, question, may):
    assert may_answer(answer, question) == may


def test_retrieved_variants_take_paragraphs_of_other_records():
    old = sample("hotpot_train.json")
    variants = Variants(list(map(pack, old)), None, ResultCache())
    (new,) = derived_from([pack(old[0])], variants.derivers({"retrieved": 1}, [""])[""])
    assert (new.text, new.labels.answers) == (old[0].text, old[0].labels.answers)
    assert {p.title for p in new.paragraphs} - {p.title for p in old[0].paragraphs}
    assert set(new.labels.facts) == set(old[0].labels.facts)
    with pytest.raises(ConfigurationError, match="needs data_loader"):
        variants.derivers({"written retrieved": 1}, [""])
