from functools import partial

import pytest
import torch
import transformers
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.dataset_readers import WikiHopReader
from mhqa_plugin.modules import Encoder, encoder
from mhqa_plugin.records import parse_record
from tests.dataset_readers.test_candidate_reader import RECORD
from tests.helpers import (
    DATA,
    REASONERS,
    TINY,
    batch_of,
    build,
    derived_config,
    predict,
    sample,
    train,
)

FAMILIES = ["bert", "roberta", "modernbert", "longformer"]


def long_text(name, window=64):
    question = parse_record(RECORD | {"supports": RECORD["supports"] * 6})
    return batch_of(WikiHopReader(name, max_tokens=window), [question])["text"]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("task", ["hotpot", "wikihop"])
def test_a_family_works_by_its_name_alone(family, task, checkpoint, tmp_path):
    data = str(DATA / f"{task}_dev.json")
    addition = f"{{ encoder:: '{checkpoint(family)}', epochs:: 1, frozen:: false }}"
    config = derived_config(tmp_path, f"training_configs/{task}_bfr_cpu.jsonnet", addition)
    archive = train(config, tmp_path / "run", {"train_data_path": data})
    assert [line["id"] for line in predict(archive, data)] == [q.id for q in sample(data)]


@pytest.mark.parametrize(
    ("family", "reasoner"),
    [*(("roberta", name) for name in REASONERS), ("bert", "bfr"), ("modernbert", "bfr")],
)
@torch.no_grad()
def test_untrained_span_scores_are_the_checkpoints(family, reasoner, checkpoint, tmp_path):
    name = checkpoint(family, answers=True)
    addition = f"{{ encoder:: '{name}', reasoner:: '{reasoner}' }}"
    reader, model = build(
        derived_config(tmp_path, "training_configs/hotpot_bfr_cpu.jsonnet", addition)
    )
    question = sample()[0]
    batch = batch_of(reader, [question])
    read = [question.paragraphs[index] for index in batch["metadata"][0].selection.read]
    context = "".join(f" {paragraph.title}: {paragraph.text}" for paragraph in read)
    inputs = transformers.AutoTokenizer.from_pretrained(name)(
        question.text, context, return_tensors="pt"
    )
    theirs = transformers.AutoModelForQuestionAnswering.from_pretrained(name).float()(**inputs)
    ours = model.eval()(**batch)
    torch.testing.assert_close(ours["span_start_logits"], theirs.start_logits)
    torch.testing.assert_close(ours["span_end_logits"], theirs.end_logits)


@torch.no_grad()
def test_windows_are_encoded_apart_and_repeated_tokens_averaged(checkpoint):
    text = long_text(checkpoint("roberta"))
    encoder = Encoder(checkpoint("roberta"), tokens_per_pass=130).eval()
    copies = [[] for _ in text["token_ids"][0]]
    for window in text["windows"][0]:
        positions = window[window >= 0]
        embedded = encoder.transformer.get_input_embeddings()(text["token_ids"][:, positions])
        states = encoder.transformer(inputs_embeds=embedded).last_hidden_state[0]
        for position, state in zip(positions, states, strict=True):
            copies[position].append(state)
    assert len(copies[0]) > 3
    expected = torch.stack([torch.stack(states).mean(0) for states in copies])
    torch.testing.assert_close(encoder(text)[0], expected)


@torch.no_grad()
def test_longformer_attends_globally_from_the_prefix(checkpoint):
    text = long_text(checkpoint("longformer"), window=512)
    encoder = Encoder(checkpoint("longformer"), num_markers=4).eval()

    def query_hears_the_end(text):
        changed = text["token_ids"].clone()
        changed[0, -2] += 1
        return not torch.equal(encoder(text)[0, 1], encoder(text | {"token_ids": changed})[0, 1])

    assert query_hears_the_end(text)
    assert not query_hears_the_end(text | {"prefix_mask": torch.zeros_like(text["prefix_mask"])})


@pytest.mark.parametrize("family", FAMILIES)
def test_checkpointing_stores_less_and_gives_the_same_gradients(family, checkpoint):
    text, stored, gradients = long_text(checkpoint(family)), [], []
    for switch in (False, True):
        encoder, sizes = Encoder(checkpoint(family), gradient_checkpointing=switch), []
        torch.manual_seed(0)
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor, sizes=sizes: sizes.append(tensor.numel()) or tensor,
            lambda tensor: tensor,
        ):
            states = encoder(text)
        states[..., 0].sum().backward()
        stored.append(sum(sizes))
        gradients.append(encoder.transformer.get_input_embeddings().weight.grad)
    assert stored[1] < stored[0] / 2
    torch.testing.assert_close(*gradients)


def test_frozen_means_no_gradient_and_no_dropout():
    encoder, text = Encoder(TINY, load_weights=False, frozen=True).train(), long_text(TINY)
    assert not encoder(text).requires_grad
    assert torch.equal(encoder(text), encoder(text))
    partly = Encoder(TINY, load_weights=False, frozen_layers=1)
    assert all(p.requires_grad == (".layer.1." in name) for name, p in partly.named_parameters())


def test_a_window_beyond_the_encoders_reach_names_the_remedy():
    question = parse_record(RECORD | {"supports": RECORD["supports"] * 30})
    text = batch_of(WikiHopReader(TINY, max_tokens=4096), [question])["text"]
    with pytest.raises(ConfigurationError, match=r"Set dataset_reader\.max_tokens to 519"):
        Encoder(TINY, load_weights=False)(text)


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_a_gpus_one_round_pass_gives_the_same_states_on_a_cpu(family, checkpoint, monkeypatch):
    text, model = long_text(checkpoint(family), 50), Encoder(checkpoint(family)).eval()
    expected, passes, encode = model(text), [], model.encode_windows
    as_on_a_gpu = partial(encoder.passes_over, is_cpu=False)
    monkeypatch.setattr(encoder, "passes_over", lambda n, _, most: as_on_a_gpu(n, limit=most))
    model.encode_windows = lambda *columns: passes.append(columns[0].size(1)) or encode(*columns)
    torch.testing.assert_close(model(text), expected, atol=1e-4, rtol=0)
    assert passes == [64]


def test_a_round_length_stays_within_the_encoders():
    assert encoder.passes_over({3: 20, 0: 490}, False, 500) == {500: [0, 3]}
