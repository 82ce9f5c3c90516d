import random

import numpy as np
import pytest
import torch
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.dataset_readers import HotpotReader
from mhqa_plugin.graphs.cues import cue_arrays
from mhqa_plugin.graphs.cues.comparison import CHOICE_CUES, YES_NO_CUES
from mhqa_plugin.graphs.cues.evidence import EVIDENCE_CUES
from tests import helpers
from tests.helpers import DATA, TINY, assert_close, batch_of, predict, reading_of, record, sample

READER = HotpotReader(TINY, cues=True)
BANDS = [
    ["Alder", ["Alder is a Danish rock band formed in 1991.", " Its singer was born in 1950."]],
    ["Birch", ["Birch is a Danish folk band formed in 1975."]],
]


def cues_of(given):
    reading, instance = reading_of(READER, given)
    places = [(reading.question.name_of(n.paragraph), n.sentence) for n in reading.passage.nodes]
    values = instance["text"].values
    rows = np.hstack([values["evidence_cues"], values["choice_cues"]]).tolist()
    assert not any(rows[0])
    named = [dict(zip(EVIDENCE_CUES + CHOICE_CUES, row, strict=True)) for row in rows]
    yes_no = dict(zip(YES_NO_CUES, values["yes_no_cues"].tolist(), strict=True))
    return dict(zip(places[1:], named[1:], strict=True)), yes_no


def test_evidence_cues_by_hand():
    # The question's four words are river, flows, city and Mozart.
    cues, _ = cues_of(record())
    assert cues["Mozart", 1] == pytest.approx(
        dict.fromkeys(EVIDENCE_CUES + CHOICE_CUES, 0)
        | dict.fromkeys(("second", "last", "names_other_paragraph", "shares_other_entity"), 1)
        | dict.fromkeys(("names_other_paragraph_first", "title_in_question"), 1)
        | dict.fromkeys(("depth_in_paragraph", "paragraph_length"), np.log(2))
        | {"opens_other_paragraph": np.log(2), "paragraph_names_other": 1}
        | {"paragraph_covers_question": 1 / 4}
    )
    assert cues["Salzburg", 1] == pytest.approx(
        dict.fromkeys(EVIDENCE_CUES + CHOICE_CUES, 0)
        | dict.fromkeys(("second", "last", "covers_most_in_paragraph", "covers_anything_anew"), 1)
        | dict.fromkeys(("other_title_in_question", "paragraph_is_named"), 1)
        | dict.fromkeys(("depth_in_paragraph", "paragraph_length"), np.log(2))
        | dict.fromkeys(("covers_question", "covers_anew", "covers_alone"), 1 / 4)
        | {"paragraph_covers_question": 2 / 4}
    )


@pytest.mark.parametrize(
    ("question", "for_alder"),
    [
        ("Which formed first, Alder or Birch?", [-1, 1, 0]),
        ("Which is younger, Alder or Birch?", [1, -1, 0]),
        ("Which plays rock, Alder or Birch?", [0, 0, 1]),
        ("Who first sang with Alder and Birch?", [0, 0, 0]),
    ],
)
def test_choice_cues(question, for_alder):
    cues, _ = cues_of({"question": question, "context": BANDS})
    assert [cues["Alder", 1][name] for name in CHOICE_CUES] == for_alder
    assert [-cues["Birch", 0][name] for name in CHOICE_CUES] == for_alder


@pytest.mark.parametrize(("asked", "for_birch"), [("formed first", 1), ("plays well", 0)])
def test_a_word_in_a_title_neither_asks_nor_hides_a_comparison(asked, for_birch):
    context = [["First Alder", BANDS[0][1]], BANDS[1]]
    cues, _ = cues_of({"question": f"Which {asked}, First Alder or Birch?", "context": context})
    assert cues["Birch", 0]["first_year_fits"] == for_birch


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Are Alder and Birch both Danish?", [1, 0, 1, 1]),
        ("Are Alder and Birch both Danish bands?", [1, 0, 1, 1]),
        ("Are Alder and Birch both Danish rock?", [1, 0, 0, 0]),
        ("Are Alder and Birch in the same genre?", [1, 1, 0, 0]),
        ("Is Alder or Birch Danish?", [0, 0, 0, 0]),
    ],
)
def test_yes_no_cues(question, expected):
    assert list(cues_of({"question": question, "context": BANDS})[1].values()) == expected


def test_cues_ignore_the_order_of_paragraphs_and_the_kind_of_space():
    for number, given in enumerate(helpers.records("hotpot_train.json")):
        nodes = reading_of(READER, given)[0].passage.nodes
        order = sorted(range(1, len(nodes)), key=lambda n: -nodes[n].paragraph * (-1) ** number)
        moved = [nodes[n]._replace(text=nodes[n].text.replace(" ", "\u00a0")) for n in [0, *order]]
        for (name, ours), theirs in zip(
            cue_arrays(nodes).items(), cue_arrays(moved).values(), strict=True
        ):
            assert np.array_equal(ours if name == "yes_no_cues" else ours[[0, *order]], theirs)


def test_odd_records_give_finite_cues():
    generator, parts = random.Random(0), ["is", "or", "first", "1999", "A", "?", "same", ""]

    def text():
        return " ".join(generator.choices(parts, k=generator.randint(0, 5)))

    for _ in range(100):
        context = [[text(), [text(), text()]] for _ in range(generator.randint(0, 3))]
        reading, _ = reading_of(READER, {"question": f"{text()}?", "context": context})
        assert all(np.isfinite(a).all() for a in cue_arrays(reading.passage.nodes).values())


@pytest.fixture
def config(tmp_path):
    return helpers.derived_config(tmp_path, "fixtures/hotpot_bfr.jsonnet", "{cues:: true}")


@torch.no_grad()
def test_the_scorer_starts_silent_and_then_adds_its_terms(config):
    reader, model = helpers.build(config)
    batch, scorer = batch_of(reader, sample()), model.eval().cue_scorer
    text, before = batch["text"], model(**batch)
    model.cue_scorer = None
    assert model(**batch)["predictions"] == before["predictions"]
    model.cue_scorer = helpers.scramble(scorer)
    after = model(**batch)
    assert text["choice_cues"].any() and text["yes_no_cues"].any()

    def gain(name, *place):
        return pytest.approx((after[name] - before[name])[place].tolist(), abs=1e-4)

    for row, nodes in enumerate(text["token_to_node"].tolist()):
        assert (scorer.yes_no.weight @ text["yes_no_cues"][row]).tolist() == gain(
            "type_logits", row
        )
        for token, node in enumerate(nodes):
            if node > 0 and node != nodes[token - 1]:
                support, sentence = scorer.evidence(text["evidence_cues"][row, node]).tolist()
                bonus = sentence + (scorer.choice.weight @ text["choice_cues"][row, node]).item()
                assert support == gain("support_logits", row, node)
                assert bonus == gain("span_start_logits", row, token)
                assert bonus == gain("span_end_logits", row, token)
    with pytest.raises(ConfigurationError, match=r"dataset_reader\.cues"):
        model(**batch_of(helpers.build("fixtures/hotpot_bfr.jsonnet")[0], sample()))


def test_an_archive_with_cues_needs_no_labels_and_ignores_its_batch(config, tmp_path):
    archive = helpers.train(config, tmp_path / "run")
    bare = [{key: r[key] for key in ("_id", "question", "context")} for r in helpers.records()]
    alone = predict(archive, helpers.write_lines(tmp_path / "bare.jsonl", bare), "--batch-size", 1)
    assert_close(alone, predict(archive, DATA / "hotpot_dev.json"))
    assert torch.load(tmp_path / "run" / "best.th")["cue_scorer.choice.weight"].any()
