from random import Random

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from mhqa_plugin.errors import InputError
from mhqa_plugin.retrieval.encoders import (
    MAX_TOKENS,
    CrossEncoder,
    Embedder,
    bert,
    best_span,
    tokens_of,
)
from mhqa_plugin.storage.weights import PinnedCheckpoint, with_checkpoint

QUESTION, TEXT = "Who leads the Hull Team?", "Teams: The Hull Team is led by Marek Dudzik."


@torch.no_grad()
def states_in_torch(folder, tokens):
    model = bert(folder, with_checkpoint({}, PinnedCheckpoint.of_folder(folder / "embedder")))
    ids, types = torch.tensor([tokens.ids]), torch.tensor([tokens.type_ids])
    return model.eval()(ids, token_type_ids=types).last_hidden_state[0]


def test_both_agree_with_torch_and_not_with_their_batch(search_models):
    embedder, judge = Embedder(search_models), CrossEncoder(search_models)
    mean = states_in_torch(search_models, tokens_of(search_models, TEXT)).mean(0)
    assert torch.cosine_similarity(mean, torch.tensor(embedder.vector(TEXT)).float(), 0) > 0.999
    assert np.array_equal(embedder([QUESTION, TEXT])[1], embedder.vector(TEXT))

    heads = load_file(search_models / "cross_encoder" / "weights.safetensors")
    first = states_in_torch(search_models, tokens_of(search_models, QUESTION, TEXT))[0]
    pooled = (heads["pooler.weight"] @ first + heads["pooler.bias"]).tanh()
    (alone,) = judge.judge(QUESTION, [(TEXT, 7)])
    expected = heads["relevance.weight"] @ pooled + heads["relevance.bias"]
    assert alone.relevance == pytest.approx(expected.item(), abs=0.01) and alone.answer.start >= 7
    assert judge.judge(QUESTION, [("Other.", 0), (TEXT, 7)])[1] == alone


@pytest.mark.parametrize("seed", range(5))
def test_the_best_span_is_that_of_a_loop_over_whole_words(search_models, seed):
    tokens = tokens_of(search_models, "Dudzik leads the unsinkable Hull Team")
    logits = np.random.default_rng(seed).normal(size=(len(tokens), 2)) * 3
    starts, ends = (torch.tensor(own).softmax(0).tolist() for own in logits[1:-1].T)
    words = [None, *tokens.word_ids[1:-1], None]
    spans = [
        (starts[a] * ends[b], tokens.offsets[a + 1][0], tokens.offsets[b + 1][1])
        for a in range(len(starts))
        for b in range(a, min(a + 4, len(starts)))
        if words[a] != words[a + 1] and words[b + 1] != words[b + 2]
    ]
    probability, start, end = max(spans)
    assert best_span(logits, tokens, 1, 4) == pytest.approx((start, end, probability))


def test_any_text_fits(search_models):
    random, judge = Random(0), CrossEncoder(search_models)
    for text in (
        "",
        "?",
        "word " * 5000,
        "".join(chr(random.randrange(32, 9000)) for _ in range(900)),
    ):
        assert len(tokens_of(search_models, text, text)) <= MAX_TOKENS
        assert (
            judge.judge(text, [(text, 0)])[0].answer.end <= len(text) >= judge.split(text).words.end
        )


def test_a_checkpoint_that_differs_from_its_pin_is_refused(search_models):
    PinnedCheckpoint.of_folder(search_models / "embedder").own_copy.write_bytes(b"other")
    with pytest.raises(InputError, match="SHA-256"):
        Embedder(search_models)
