"""A small graph network that says which passages of a pool are evidence, and how it is fitted."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
from more_itertools import chunked
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad
from tqdm import tqdm

from mhqa_plugin.corpus.index.corpora import update_index
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.errors import InputError
from mhqa_plugin.records import Question
from mhqa_plugin.records.derived import one_hop
from mhqa_plugin.retrieval.features import Features, features_of
from mhqa_plugin.retrieval.pool import gather

_WIDTH, _ROUNDS = 32, 3
_UNTITLED_SHARE, _LOWER_CASE_SHARE = 0.5, 0.15
_BATCH_SIZE = 16


class _Round(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.sender = nn.Linear(_WIDTH, _WIDTH)
        self.receiver = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.update = nn.Sequential(
            nn.Linear(3 * _WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH)
        )


class PoolScorer(nn.Module):
    """With x_i a passage's features, e_ij an edge's, and p_i = sigmoid(w . h_i), in each round:

        m_ij = p_i relu(E e_ij + A h_i + B h_j), for i other than j
        h_j += MLP([h_j; max_i m_ij; sum_i m_ij])

    h starts as MLP(x). So a passage gains from its links with those that already look right.
    """

    def __init__(self, num_node_features: int, num_edge_features: int) -> None:
        super().__init__()
        self.of_nodes = nn.Sequential(
            nn.Linear(num_node_features, 2 * _WIDTH), nn.ReLU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )
        self.of_edges = nn.Linear(num_edge_features, _WIDTH, bias=False)
        self.rounds = nn.ModuleList(_Round() for _ in range(_ROUNDS))
        self.output = nn.Linear(_WIDTH, 1)

    def forward(self, nodes: Tensor, edges: Tensor, mask: Tensor) -> Tensor:
        """Takes a batch of `Features`, and which candidates are real.

        Returns the logits before and after each round. Shape: (4, batch_size, num_candidates)
        """
        states, edges = self.of_nodes(nodes), self.of_edges(edges)
        others = mask.unsqueeze(-1) & ~torch.eye(mask.size(1), dtype=torch.bool)
        logits = [self.output(states)]
        for step in self.rounds:
            assert isinstance(step, _Round)
            said = edges + step.sender(states).unsqueeze(2) + step.receiver(states).unsqueeze(1)
            messages = said.relu() * (logits[-1].sigmoid() * others).unsqueeze(-1)
            heard = torch.cat([states, messages.max(1).values, messages.sum(1)], dim=-1)
            states = states + step.update(heard)
            logits.append(self.output(states))
        return torch.stack(logits).squeeze(-1)

    @torch.inference_mode()
    def probabilities(self, features: Features) -> np.ndarray:
        """That each candidate of one pool is evidence."""
        nodes, edges = (torch.from_numpy(values)[None] for values in features)
        logits = self(nodes, edges, torch.ones(nodes.shape[:2], dtype=torch.bool))
        return logits[-1, 0].double().sigmoid().numpy().round(8)


class Case(NamedTuple):
    nodes: Tensor
    edges: Tensor
    gold: Tensor


def write_pooled(questions: Iterable[Question], path: Path, titled: bool = True) -> Path:
    """Their paragraphs as a corpus, each once and sorted, so that it gives nothing away."""
    paragraphs = {(p.text, p.title or ""): p for q in questions for p in q.paragraphs}
    with path.open("w", encoding="utf-8") as stream:
        for _, paragraph in sorted(paragraphs.items()):
            text = paragraph.sentences if paragraph.given_ends else paragraph.text
            print(
                json.dumps({"title": paragraph.title if titled else None, "text": text}),
                file=stream,
            )
    return path


def _case(index: Index, question: Question, text: str) -> Case | None:
    assert question.labels is not None
    gold = {question.paragraphs[place].text for place in question.labels.gold}
    pool = gather(index, text)
    flags = torch.tensor([c.entry.passage.text in gold for c in pool.candidates.values()])
    if not flags.any():
        return None
    nodes, edges = map(torch.from_numpy, features_of(pool))
    return Case(nodes, edges.half(), flags)


def cases_of(questions: Sequence[Question]) -> Iterator[Case]:
    """Also with titles removed, in lower case, and for single steps, as people's questions are."""
    random = Random(0)
    asked = [q for q in questions if q.labels and q.labels.gold]
    asked += [step for question in asked if (step := one_hop(question, random))]
    for titled in (True, False):
        with TemporaryDirectory() as folder:
            corpus = write_pooled(questions, Path(folder, "corpus.jsonl"), titled)
            update_index([corpus], Path(folder, "index"))
            index = Index(Path(folder, "index"))
            chosen = [q for q in asked if titled or random.random() < _UNTITLED_SHARE]
            for question in tqdm(chosen, desc="retrieving", unit="question", delay=1):
                is_lower = random.random() < _LOWER_CASE_SHARE
                if case := _case(
                    index, question, question.text.lower() if is_lower else question.text
                ):
                    yield case


def _loss(scorer: PoolScorer, batch: list[Case]) -> Tensor:
    size = max(len(case.gold) for case in batch)
    gaps = [(case, size - len(case.gold)) for case in batch]
    nodes = torch.stack([pad(case.nodes, (0, 0, 0, gap)) for case, gap in gaps])
    edges = torch.stack([pad(case.edges, (0, 0, 0, gap, 0, gap)) for case, gap in gaps]).float()
    gold = torch.stack([pad(case.gold.float(), (0, gap), value=-1) for case, gap in gaps])
    logits = scorer(nodes, edges, gold >= 0)
    losses = binary_cross_entropy_with_logits(logits, gold.expand_as(logits), reduction="none")
    by_round = (losses * (gold >= 0)).sum(-1).mean(-1)
    return by_round[-1] + 0.2 * by_round[:-1].sum()


def fit_scorer(cases: list[Case], epochs: int = 8) -> dict[str, Any]:
    """Minimises each passage's cross-entropy after the last round, and less so before."""
    if not cases:
        raise InputError("No record has a gold paragraph to find, so there is nothing to fit.")
    torch.manual_seed(0)
    scorer, random = PoolScorer(cases[0].nodes.size(-1), cases[0].edges.size(-1)), Random(0)
    optimizer = torch.optim.AdamW(scorer.parameters(), weight_decay=0.05)
    steps = max(epochs * -(-len(cases) // _BATCH_SIZE), 20)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 6e-3, total_steps=steps, pct_start=0.1
    )
    for _ in tqdm(range(epochs), desc="fitting", unit="epoch", delay=1):
        ordered = sorted(cases, key=lambda case: len(case.gold) + 3 * random.random())
        batches = list(chunked(ordered, _BATCH_SIZE))
        for batch in random.sample(batches, len(batches)):
            optimizer.zero_grad()
            _loss(scorer, batch).backward()
            torch.nn.utils.clip_grad_norm_(scorer.parameters(), 2.0)
            optimizer.step()
            schedule.step()
    return {k: v.double().round(decimals=4).tolist() for k, v in scorer.state_dict().items()}
