"""Each of our own equations against a slow, literal reference."""

import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid

from mhqa_plugin.graphs.link_graph import Link
from mhqa_plugin.modules import Layout
from mhqa_plugin.modules.reasoners import BfrReasoner
from mhqa_plugin.modules.reasoners.link_attention import NUM_HEADS, LinkAttention
from mhqa_plugin.records import parse_record
from tests import helpers
from tests.helpers import batch_of, record, sample, scramble
from tests.modules.cases import close


@pytest.mark.parametrize("seed", range(3))
@torch.no_grad()
def test_link_attention(seed):
    layer, width = scramble(LinkAttention(8, 0.0), seed), 8 // NUM_HEADS
    states, log_weights = torch.randn(1, 5, 8), -torch.rand(1, 5, 5)
    links = torch.randint(1, len(Link), (1, 5, 5))
    sends = torch.rand(1, 5, 5) < 0.5
    sends[0, 3] = False
    found, attention = layer(states, sends, log_weights, links)
    xs = layer.norm(states[0])
    q, k, v = (part.view(5, NUM_HEADS, width) for part in layer.project(xs).chunk(3, -1))
    for i in range(5):
        senders, messages, mean = sends[0, i].nonzero().flatten().tolist(), [], torch.zeros(5)
        for h in range(NUM_HEADS):
            e = {
                j: q[i, h] @ k[j, h] / width**0.5
                + layer.link_scores[links[0, i, j], h]
                + log_weights[0, i, j]
                for j in senders
            }
            messages.append(torch.zeros(width))
            for j in senders:
                beta = e[j].exp() / (1 + sum(score.exp() for score in e.values()))
                messages[-1] += beta * (v[j, h] + layer.link_values[h, links[0, i, j]])
                mean[j] += beta / NUM_HEADS
        close(
            found[0, i], states[0, i] + bool(senders) * layer.update(torch.cat([xs[i], *messages]))
        )
        close(attention[0, i], mean)


@pytest.mark.parametrize("return_pass", [False, True])
def test_only_the_return_pass_tells_the_first_hop_of_the_second(return_pass):
    reader, _ = helpers.build("fixtures/multi_hop.jsonnet")
    context = {"Ada": ["Ada knew Bo."], "Bo": ["Bo sang."]}
    batch = batch_of(reader, [parse_record({"question": "Who is Ada?", "paragraphs": context})])
    layout = Layout.of(batch["text"])
    reasoner = BfrReasoner(8, "typed", return_pass=return_pass).eval()
    tokens = torch.randn(1, layout.token_mask.size(1), 8, requires_grad=True)
    reasoner(tokens, layout, batch["graph"]).sentences[0, 1, 0].backward()
    assert tokens.grad[layout.token_to_node == 2].any() == return_pass


@torch.no_grad()
def test_margins_count_from_each_windows_own_first_token():
    reader, model = helpers.build("fixtures/multi_hop.jsonnet")
    reader.selector._min_chance = 0
    text = batch_of(reader, sample()[:2])["text"]
    states = model.eval().encoder.window_states(text)
    logits, margins = model.digest.new_scorer(states), model.digest(states, text).margins
    assert min(text["window_counts"]) > 1
    for row, window, place in (text["windows"] >= 0).nonzero().tolist():
        if text["answerable"][row, token := text["windows"][row, window, place]]:
            close(margins[row, token], logits[row, window, place] - logits[row, window, 0])


@torch.no_grad()
def test_the_chain_head_and_the_loss():
    reader, model = helpers.build("fixtures/multi_hop.jsonnet")
    batch = batch_of(reader, [parse_record(record()), parse_record(record(is_impossible=True))])
    text, labels, head, seen = batch["text"], batch["labels"], scramble(model).head, []
    head.register_forward_hook(lambda _, given, scores: seen.extend([*given[:2], scores]))
    loss = model(**batch)["loss"]
    reasoning, margins, scores = seen[:3]
    states, places = head.norm(reasoning.sentences[0]), text["node_to_paragraph"][0]
    usable = text["answerable"][0]
    for token in usable.nonzero().flatten():
        node = text["token_to_node"][0, token]
        doubt, holds = head.paragraph_scorer(states[places == places[node]].amax(0))
        chain = text["chances"][0, places[node]].logit(1e-4) + doubt
        close(scores.chain_logits[0, places[node]], chain)
        start = margins[0, token, 0] + head.token_scorer(reasoning.tokens[0, token])[0]
        start += head.sentence_scorer(states[node]) + holds + logsigmoid(chain)
        close(scores.answer.span_start_logits[0, token], start)

    def binary(logits, truths):
        known = truths >= 0
        return -logsigmoid(logits[known] * (2 * truths[known] - 1)).mean()

    expected = -scores.answer.type_logits[0].log_softmax(-1)[0]
    for logits, marks in zip(scores.answer[:2], (labels["starts"], labels["ends"]), strict=True):
        totals = [1 + row[usable].exp().sum() for row in logits]
        expected -= ((logits[0, marks[0]].exp().sum() / totals[0]).log() - totals[1].log()) / 2
    expected += 3 * binary(scores.chain_logits, labels["gold"])
    expected += 3 * binary(scores.answer.support_logits, labels["support"])
    close(loss, expected + binary(scores.answerable_logits, torch.tensor([1, 0])))


@torch.no_grad()
def test_the_mention_head():
    reader, model = helpers.build("fixtures/wikihop_mentions.jsonnet")
    batch, head, seen = batch_of(reader, sample("wikihop_dev.json")), scramble(model).head, []
    head.register_forward_hook(lambda _, given, scores: seen.extend(given[:2]))
    logits, text = model(**batch)["candidate_logits"], batch["text"]
    reasoning, projected = seen
    for row, reading in enumerate(batch["metadata"]):
        states, places = head.norm(reasoning.sentences[row]), text["node_to_paragraph"][row]
        totals = head.unmentioned.exp().repeat(len(reading.question.candidates))
        mentions = batch["candidates"]["mentions"][row].tolist()
        for owner, first, last in mentions:
            if owner >= 0:
                spelled = reader.tokenizer.tokenize([reading.question.candidates[owner]])[0]
                assert 0 <= last - first < len(spelled.ids) + 4
                node = text["token_to_node"][row, first]
                features = [
                    projected.logits[row, first, 0] + projected.logits[row, last, 1],
                    projected.margins[row, first, 0] + projected.margins[row, last, 1],
                    np.log(last - first + 1),
                    np.log(sum(mention[0] == owner for mention in mentions)),
                ]
                score = head.mention_weights @ torch.tensor(features, dtype=torch.float32)
                score += head.sentence_scorer(states[node])
                score += head.paragraph_scorer(states[places == places[node]].amax(0))
                totals[owner] += score.exp()
        assert totals.max() > head.unmentioned.exp()
        close(logits[row, : len(totals)], totals.log())
