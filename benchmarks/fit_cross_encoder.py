"""Tunes the cross-encoder of hybrid search, as adapters, and writes them to OUTPUT.

It learns which passages are evidence, where their answer is, and how a question splits.
See `search_data` for what DATA holds. Indexes are kept in WORK.
"""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch
from more_itertools import chunked, map_reduce
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import load_file, save_file
from tokenizers import Encoding
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from benchmarks.search_data import HELD_OUT, Asked, corpora, says
from mhqa_plugin.corpus.index.embedding import described
from mhqa_plugin.corpus.index.index import Entry, Index
from mhqa_plugin.modules.encoder.adapters import merge_adapters
from mhqa_plugin.retrieval.encoders import (
    KINDS,
    MODELS,
    POINTERS,
    WEIGHTS_FILE,
    Embedder,
    bert,
    tokens_of,
)
from mhqa_plugin.retrieval.fusion import fused
from mhqa_plugin.retrieval.spelling import question_terms
from mhqa_plugin.storage.weights import PIN_FILE, PinnedCheckpoint, as_difference, with_checkpoint

CHECKPOINT = PinnedCheckpoint(
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
    "bert.",
    [
        "bert.embeddings.position_ids",
        "bert.pooler.dense.bias",
        "bert.pooler.dense.weight",
        "classifier.bias",
        "classifier.weight",
    ],
)
RANK, BATCH_TOKENS, UNKNOWN = 24, 1600, -100
# A question alone is short, so it is seen several times.
SPLIT_REPEATS = 5
# Lengths are multiples of this, since each new shape has its kernels compiled.
_STEP = 16


class Example(NamedTuple):
    tokens: Encoding
    relevance: float = UNKNOWN
    kind: int = UNKNOWN
    # The first and the last token for each of `POINTERS`.
    pointers: tuple[int, ...] = (UNKNOWN,) * 2 * len(POINTERS)


class Tuned(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        adapted = LoraConfig(
            r=RANK, lora_alpha=2 * RANK, target_modules=["query", "key", "value", "dense"]
        )
        transformer = inject_adapter_in_model(
            adapted, bert(MODELS, with_checkpoint({}, CHECKPOINT))
        )
        transformer.set_attn_implementation("eager")  # On a CPU, it trains twice as fast.
        self.encoder = nn.ModuleDict({"transformer": transformer})
        dim, public = transformer.config.hidden_size, load_file(CHECKPOINT.fetch())
        self.pooler, self.relevance = nn.Linear(dim, dim), nn.Linear(dim, 1)
        for layer, name in ((self.pooler, "bert.pooler.dense"), (self.relevance, "classifier")):
            layer.load_state_dict({part: public[f"{name}.{part}"] for part in ("weight", "bias")})
        self.pooler.requires_grad_(False)
        self.kinds, self.pointers = nn.Linear(dim, len(KINDS)), nn.Linear(dim, 2 * len(POINTERS))

    def forward(self, batch: list[Example]) -> Tensor:
        """The sums of the three losses."""
        ids, types = (
            pad_sequence([torch.tensor(getattr(e.tokens, name)) for e in batch], batch_first=True)
            for name in ("ids", "type_ids")
        )
        ids, types = (pad(own, (0, -own.size(1) % _STEP)) for own in (ids, types))
        mask = ids > 0
        with torch.autocast("cpu", torch.bfloat16):
            states = self.encoder["transformer"](ids, mask, types).last_hidden_state.float()
        relevant, kinds, places = (torch.tensor([e[n] for e in batch]) for n in (1, 2, 3))
        logits = self.relevance(self.pooler(states[:, 0]).tanh())[:, 0]
        known = relevant >= 0
        mean = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        pointers = self.pointers(states).masked_fill(~mask[..., None], -1e4)
        return torch.stack(
            [
                binary_cross_entropy_with_logits(
                    logits[known], relevant[known].float(), reduction="sum"
                ),
                cross_entropy(self.kinds(mean), kinds, reduction="sum"),
                cross_entropy(pointers, places, reduction="sum") / 2,
            ]
        )


def _tokens_at(tokens: Encoding, text: str, wanted: str, start: int, part: int) -> tuple[int, int]:
    pattern = re.compile(rf"(?<!\w){re.escape(wanted)}(?!\w)", re.IGNORECASE)
    if wanted and (found := pattern.search(text, start)):
        first, last = (tokens.char_to_token(at, part) for at in (found.start(), found.end() - 1))
        if first and last:
            return first, last
    return UNKNOWN, UNKNOWN


def _split(text: str, kind: str, spans: list[str], random: Random) -> Example:
    if random.random() < 0.15:
        text = text.rstrip("?")
    tokens = tokens_of(MODELS, text)
    places = [n for span in ["", *spans] for n in _tokens_at(tokens, text, span, 0, 0)]
    return Example(tokens, kind=KINDS.index(kind), pointers=tuple(places))


def splits(asked: Asked, random: Random) -> Iterator[Example]:
    for hop in asked.hops:
        yield _split(hop.question, "chain", [hop.words, "", ""], random)
    if asked.hops and len(asked.hops) == max(len(asked.record.get("steps", asked.evidence)) - 1, 1):
        last = asked.hops[-1]
        yield _split(last.question.replace(last.words, last.answer), "single", [""] * 3, random)
    if asked.kind in ("single", "comparison"):
        yield _split(asked.text, asked.kind, ["", *(asked.sides or ["", ""])], random)


class Miner(NamedTuple):
    """Makes examples of a query's evidence, and of what search takes for it."""

    index: Index
    embedder: Embedder
    random: Random

    def _pair(
        self, query: str, entry: Entry, is_evidence: bool, answer: str = "", quote: str = ""
    ) -> Example:
        text, start = described(entry.passage, self.index.paths_of(entry.file_key)[0])
        tokens = tokens_of(MODELS, query, text)
        answer = re.sub(r"(?i)^(?:the|a|an|our) ", "", answer) * (len(answer.split()) < 9)
        places = _tokens_at(tokens, text, answer, max(text.find(quote[:30]), start), 1)
        places = _tokens_at(tokens, text, answer, start, 1) if UNKNOWN in places else places
        return Example(tokens, float(is_evidence), pointers=(*places, *[UNKNOWN] * 6))

    def __call__(
        self, query: str, evidence: list[list[Entry]], answer: str, count: int, quote: str = ""
    ) -> Iterator[Example]:
        for entries in evidence[:3]:
            yield from (self._pair(query, entry, True, answer, quote) for entry in entries[:1])
        terms = dict.fromkeys(question_terms(self.index, query), 1.0)
        own = {entry.id for entries in evidence for entry in entries}
        # A passage with the answer may be evidence too.
        others = [
            entry
            for entry in fused(self.index, terms, self.embedder.vector(query), 12)
            if entry.id not in own and not (len(answer) > 3 and says(entry, answer))
        ]
        chosen = others[: count // 2] + self.random.sample(
            others[count // 2 :], min(count - count // 2, len(others[count // 2 :]))
        )
        yield from (self._pair(query, entry, False) for entry in chosen)


def pairs(asked: Asked, mine: Miner) -> Iterator[Example]:
    if not all(asked.evidence):
        return
    answer, count = "".join(asked.answers[:1]), 4 if asked.record else 2
    quotes = [piece["quote"] for piece in asked.record.get("evidence", ())] or [""]
    if not asked.hops:
        yield from mine(asked.text, asked.evidence, answer, count - (not answer), quotes[-1])
        return
    yield from mine(asked.text, asked.evidence, "", 1)
    left = list(asked.evidence)
    for number, hop in enumerate(asked.hops):
        naming = [own for own in left if says(own[0], hop.answer.removeprefix("the "))]
        # The hop's own passage is the one that is not about its answer.
        own = (
            left[0]
            if asked.record
            else min(naming or left, key=lambda e: hop.answer in (e[0].passage.title or ""))
        )
        quote = quotes[min(number, len(quotes) - 1)]
        yield from mine(hop.words, [own], hop.answer, count, quote)
        for step in asked.record.get("steps", ())[number : number + 1]:
            yield from mine(step["question"], [own], hop.answer, 0, quote)
        left = [other for other in left if other is not own] or left
    last = asked.hops[-1]
    yield from mine(last.question.replace(last.words, last.answer), left, answer, count, quotes[-1])


def fit(examples: list[Example], random: Random) -> Tuned:
    torch.manual_seed(0)
    random.shuffle(examples)
    by_length = map_reduce(examples, lambda example: -(-len(example.tokens) // _STEP) * _STEP)
    sizes = {length: min(BATCH_TOKENS // length, 32) for length in by_length}
    batches = [batch for n, own in by_length.items() for batch in chunked(own, sizes[n])]
    random.shuffle(batches)
    model = Tuned()
    heads = [*model.kinds.parameters(), *model.pointers.parameters()]
    rest = [p for p in model.parameters() if p.requires_grad and all(p is not h for h in heads)]
    optimizer = torch.optim.AdamW([{"params": rest}, {"params": heads}], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer,
        [5e-4, 3e-3],
        len(batches),
        pct_start=0.06,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    recent = torch.zeros(3)
    for batch in (bar := tqdm(batches, mininterval=20)):
        (losses := model(batch) / 16).sum().backward()
        torch.nn.utils.clip_grad_norm_(rest + heads, 2.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        recent = 0.99 * recent + 0.01 * losses.detach()
        bar.set_postfix_str(str(recent.round(decimals=3).tolist()), refresh=False)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--records", type=int, help="take only so many of each corpus")
    args, random, examples = parser.parse_args(), Random(0), list[Example]()
    args.work.mkdir(parents=True, exist_ok=True)
    for name, index, questions in corpora(args.data, args.work):
        mine = Miner(index, Embedder(MODELS), random)
        for asked in () if name in HELD_OUT else questions[: args.records]:
            examples += pairs(asked, mine)
            repeats = SPLIT_REPEATS if asked.record else 2
            examples += (example for _ in range(repeats) for example in splits(asked, random))
    print(
        f"{len(examples):,} examples of {sum(len(e.tokens) for e in examples):,} tokens", flush=True
    )
    merge_adapters(model := fit(examples, random))
    weights, pin = as_difference(model.state_dict(), CHECKPOINT.repo)
    args.output.mkdir(parents=True, exist_ok=True)
    save_file(weights, args.output / WEIGHTS_FILE)
    (args.output / PIN_FILE).write_text(json.dumps(asdict(pin), indent=1) + "\n")


if __name__ == "__main__":
    main()
