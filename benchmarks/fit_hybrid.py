"""Fits the scorer of hybrid search, and measures it on the folders that it has not seen.

See `search_data` for what DATA holds. Indexes are kept in WORK.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from statistics import fmean
from typing import NamedTuple

import torch
from safetensors.torch import save_file
from tqdm import tqdm

from benchmarks.search_data import HELD_OUT, Asked, corpora
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.retrieval.encoders import MODELS, CrossEncoder, Embedder
from mhqa_plugin.retrieval.hop_features import hop_features
from mhqa_plugin.retrieval.hops import Hops
from mhqa_plugin.retrieval.hybrid import gather, new_scorer
from mhqa_plugin.retrieval.scorer import Case, fit_scorer

# So that the scorer also knows an index that has no vectors.
WITHOUT_VECTORS = 0.08


class Searched(NamedTuple):
    corpus: str
    is_chain: bool
    case: Case
    # For each piece of evidence, the places of the candidates that have it.
    evidence: list[list[int]]


def searched(
    name: str, index: Index, questions: Iterable[Asked], random: Random
) -> Iterator[Searched]:
    embedder, judge = Embedder(MODELS), CrossEncoder(MODELS)
    for asked in tqdm(questions, desc=name, mininterval=30):
        has_vectors = name in HELD_OUT or random.random() > WITHOUT_VECTORS
        pool, split = gather(
            hops := Hops(index, embedder if has_vectors else None, judge), index, asked.text
        )
        if ids := list(pool.candidates):
            evidence = [[ids.index(e.id) for e in own if e.id in ids] for own in asked.evidence]
            gold = torch.tensor([any(n in own for own in evidence) for n in range(len(ids))])
            nodes, edges = map(torch.from_numpy, hop_features(pool, hops.queries, split))
            yield Searched(name, asked.kind == "chain", Case(nodes, edges.half(), gold), evidence)


def fitted(found: list[Searched]) -> torch.nn.Module:
    weights = fit_scorer([own.case for own in found], epochs=6)
    (scorer := new_scorer()).load_state_dict({k: torch.tensor(v) for k, v in weights.items()})
    return scorer


def report(scorer: torch.nn.Module, found: list[Searched]) -> None:
    figures = defaultdict(list)
    for own in (own for own in found if own.evidence):
        probs = scorer.probabilities((own.case.nodes.numpy(), own.case.edges.float().numpy()))
        order = (-probs).argsort().tolist()
        for name, depth in (("first 2", 2), ("first 5", 5), ("pool", len(order))):
            is_found = all(set(places) & set(order[:depth]) for places in own.evidence)
            figures[f"{'chains' if own.is_chain else 'others'}, {name}"].append(is_found)
    print(
        "; ".join(f"{name} {100 * fmean(values):.1f}" for name, values in sorted(figures.items()))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--records", type=int, default=400, help="at most so many of each corpus")
    args, random = parser.parse_args(), Random(0)
    found = [
        own
        for name, index, questions in corpora(args.data, args.work)
        for own in searched(name, index, questions[: args.records], random)
    ]
    torch.save(found, args.work / "searched.pt")
    scorer = fitted([own for own in found if own.corpus not in HELD_OUT])
    report(scorer, [own for own in found if own.corpus in HELD_OUT])
    save_file(scorer.state_dict(), args.output)


if __name__ == "__main__":
    main()
