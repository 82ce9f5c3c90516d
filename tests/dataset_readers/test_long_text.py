"""Text that does not fit one window is read in several, under one graph."""

import random
from collections import Counter

import pytest
import torch

from mhqa_plugin.dataset_readers import HotpotReader
from mhqa_plugin.dataset_readers.sequence import Block, deal
from mhqa_plugin.graphs import EntityGraphBuilder
from mhqa_plugin.modules import Encoder
from mhqa_plugin.predictors import QuestionPredictor
from mhqa_plugin.records import parse_record
from mhqa_plugin.selection import AllSelector
from tests import helpers
from tests.helpers import TINY, assert_close, batch_of, reading_of, record, sample

FILLER = " ".join(f"Buoy {n} was painted by Kofi." for n in range(60))
LONG = {
    "question": "Where does the pilot of the Kestrel live?",
    "paragraphs": {"Log": f"Nia Osei pilots the Kestrel. {FILLER} Nia Osei lives in Tema."},
    "answer": "Tema",
}


def test_dealing_loses_nothing_and_keeps_sentences_whole():
    generator = random.Random(0)
    for _ in range(300):
        room, blocks, end = generator.randint(4, 40), [], 0
        for _ in range(generator.randint(1, 4)):
            sizes = [
                generator.randrange(8),
                *generator.choices(range(1, 30), k=generator.randint(1, 6)),
            ]
            heading, *runs = [range(end, end := end + size) for size in sizes]
            blocks.append(Block(heading, runs))
        windows = deal(blocks, room)
        seen = Counter(position for window in windows for position in window)
        assert seen.keys() == set(range(end))
        assert all(0 < len(window) <= room for window in windows)
        for heading, runs in blocks:
            assert all(seen[position] == 1 for run in runs for position in run)
            units = [range(heading.start, runs[-1].stop), *runs]
            for unit in (unit for unit in units if len(unit) + len(heading) <= room):
                wanted = {*unit, *heading} if len(heading) <= room // 2 else set(unit)
                assert any(wanted <= set(window) for window in windows) or len(heading) > room // 2


@pytest.mark.parametrize("max_tokens", [64, 512])
def test_every_sentence_is_read_and_the_graph_crosses_the_windows(max_tokens):
    reading, instance = reading_of(HotpotReader(TINY, max_tokens=max_tokens), LONG)
    windows, nodes = instance["text"].values["windows"], reading.passage.nodes
    assert len(windows) > 1 and windows.shape[1] <= max_tokens and not reading.truncated
    assert "".join(node.text for node in nodes[1:]) == LONG["paragraphs"]["Log"]
    first, last = reading.passage.first_tokens[1], reading.passage.first_tokens[-1]
    assert not any(first in window and last in window for window in windows)
    assert reading.graph.arrays["schedule"][-1, 1] == 2
    assert instance["labels"].values["starts"][last:].sum() == 1


def test_the_entity_graph_reaches_the_last_window():
    reader = HotpotReader(TINY, graph=EntityGraphBuilder(max_mentions=30), max_tokens=128)
    mentions = reading_of(reader, LONG)[0].graph.mentions
    assert [mention.key for _, mention in mentions[-2:]] == ["nia osei", "tema"]


@pytest.mark.parametrize(("option", "most"), [({"max_sentences": 9}, 9), ({"max_windows": 1}, 60)])
def test_a_limit_that_is_asked_for_cuts_and_says_so(option, most):
    reading, instance = reading_of(HotpotReader(TINY, **option), LONG)
    assert reading.truncated and len(instance["text"].values["windows"]) == 1
    assert 3 < len(reading.passage.nodes) - 1 <= most


def test_past_the_graphs_limit_text_is_cut_and_marked(monkeypatch):
    monkeypatch.setattr("mhqa_plugin.dataset_readers.spans.MAX_READ_SENTENCES", 20)
    reading, _ = reading_of(HotpotReader(TINY), LONG)
    assert reading.truncated and len(reading.passage.nodes) == 21


@pytest.mark.parametrize(
    "form",
    [
        "{background} {asked}",
        "{asked} {background} Can you help?",
        "{background}\n{asked}\n{background}",
    ],
)
def test_a_long_question_loses_its_background_first(form):
    reader = HotpotReader(TINY)
    for asked in ("Who pilots the Kestrel?", "Where does Nia Osei live?"):
        question = form.format(asked=asked, background=FILLER)
        reading, _ = reading_of(reader, LONG | {"question": question})
        (_, starts, ends), node = reading.passage.sentences[0].pieces, reading.passage.nodes[0]
        kept = node.text[starts[0] : ends[-1]]
        assert asked in kept and kept.startswith(("Buoy", asked)) and reading.truncated
        assert all(m.end_token <= reading.passage.question_length for m in node.mentions)
        assert node.entities & {"kestrel", "nia osei"}


@pytest.mark.parametrize("name", ["hotpot_bfr", "hotpot_dfgn"])
def test_a_long_text_and_a_short_one_do_not_change_each_other(name):
    reader, model = helpers.build(f"fixtures/{name}.jsonnet")
    predictor = QuestionPredictor(helpers.scramble(model), reader, batch_tokens=10**6)
    questions, rows = [parse_record(LONG), sample()[0]], []
    alone = [predictor.predict_questions([question])[0] for question in questions]
    model.encoder.transformer.register_forward_hook(lambda _, __, out: rows.append(len(out[0])))
    assert_close(predictor.predict_questions(questions), alone)
    assert sum(rows) == sum(batch_of(reader, questions)["text"]["window_counts"])


def test_training_on_many_windows_keeps_one_pass_in_memory_and_the_same_gradients():
    reader = HotpotReader(TINY, AllSelector(), max_tokens=64)
    text = batch_of(reader, [parse_record(LONG), parse_record(record())])["text"]
    stored, gradients = [], []
    for tokens_per_pass in (10**6, 256):
        torch.manual_seed(0)
        quiet = {"hidden_dropout_prob": 0.0}
        encoder = Encoder(TINY, False, config_overrides=quiet, tokens_per_pass=tokens_per_pass)
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor, sizes=sizes: sizes.append(tensor.numel()) or tensor, lambda t: t
        ):
            states = encoder(text)
        states[..., 0].sum().backward()
        stored.append(sum(sizes))
        gradients.append(encoder.transformer.get_input_embeddings().weight.grad)
    assert stored[1] < stored[0] / 3
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)
