"""The two models of the plain pipeline. They use transformers, and no layer or reader of ours."""

from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor, nn

from mhqa_plugin.corpus.text import plain_spaces
from mhqa_plugin.records import Question

RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
READER = "deepset/tinyroberta-squad2"
_CLOSED_ANSWERS = ("yes", "no")
_MAX_ANSWER_TOKENS = 30


class Ranker(nn.Module):
    """A cross-encoder that scores each paragraph by itself."""

    def __init__(self, name: str = RANKER) -> None:
        super().__init__()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.pretrained = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, num_labels=1, dtype=torch.float32
        )

    def forward(self, question: Question, indices: Sequence[int]) -> Tensor:
        paragraphs = (question.paragraphs[index] for index in indices)
        pairs = [(question.text, plain_spaces(f"{p.title}. {p.text}")) for p in paragraphs]
        options = {"padding": True, "truncation": True, "max_length": 192, "return_tensors": "pt"}
        return self.pretrained(**self.tokenizer(pairs, **options)).logits.flatten()

    def loss(self, question: Question, shuffler: Random) -> Tensor:
        """Each gold paragraph should beat three distractors."""
        gold = question.labels.gold
        rest = [index for index in range(len(question.paragraphs)) if index not in gold]
        scores = self(question, [*gold, *shuffler.sample(rest, min(len(rest), 3))])
        return nn.functional.softplus(scores[len(gold) :].logsumexp(0) - scores[: len(gold)]).mean()

    def best(self, question: Question, count: int = 3) -> list[int]:
        scores = self(question, range(len(question.paragraphs)))
        return scores.topk(min(count, len(scores))).indices.tolist()


class _Scored(NamedTuple):
    # The context's pieces: each title, with no sentence number, and then its sentences.
    pieces: list[tuple[int, int | None, str]]
    encoding: Any
    # Each token's piece, or -1. Shape: (num_tokens,)
    owners: Tensor
    # Shape: (2, num_tokens)
    span_logits: Tensor
    support_logits: Tensor
    type_logits: Tensor


class Reader(nn.Module):
    """A SQuAD model, with a linear head for support and one for yes and no.

    The same layers stay frozen as in `hotpot_bfr_cpu`.
    """

    def __init__(self, name: str = READER) -> None:
        super().__init__()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True)
        self.pretrained = transformers.AutoModelForQuestionAnswering.from_pretrained(
            name, attention_probs_dropout_prob=0.0, dtype=torch.float32
        )
        self.pretrained.base_model.embeddings.requires_grad_(False)
        self.pretrained.base_model.encoder.layer[:2].requires_grad_(False)
        self.support_head = nn.Linear(self.pretrained.config.hidden_size, 1)
        self.type_head = nn.Linear(self.pretrained.config.hidden_size, 3)

    def forward(self, question: Question, indices: Sequence[int]) -> _Scored:
        pieces: list[tuple[int, int | None, str]] = []
        for index in indices:
            paragraph = question.paragraphs[index]
            pieces.append((index, None, f"{paragraph.title}:"))
            pieces += [(index, n, text.strip()) for n, text in enumerate(paragraph.sentences)]
        encoding = self.tokenizer(
            [question.text],
            [plain_spaces(text) for *_, text in pieces],
            is_split_into_words=True,
            truncation=True,
            max_length=512,
            return_tensors="pt",
        )
        places = zip(encoding.sequence_ids(), encoding.word_ids(), strict=True)
        owners = torch.tensor([piece if part == 1 else -1 for part, piece in places])
        output = self.pretrained(**encoding, output_hidden_states=True)
        (states,) = output.hidden_states[-1]
        membership = (owners == torch.arange(len(pieces)).unsqueeze(1)).float()
        means = nn.functional.normalize(membership, p=1) @ states
        logits = torch.cat([output.start_logits, output.end_logits])
        return _Scored(
            pieces,
            encoding,
            owners,
            logits.masked_fill(owners < 0, -torch.inf),
            self.support_head(means).flatten(),
            self.type_head(states[owners < 0].mean(0)),
        )

    def loss(self, question: Question, shuffler: Random) -> Tensor:
        gold, answer = question.labels.gold, question.labels.answers[0]
        scored = self(question, shuffler.sample(gold, len(gold)))
        flags = {
            place: bool(question.is_supporting(index, number))
            for place, (index, number, _) in enumerate(scored.pieces)
            if number is not None
        }
        loss = 5 * nn.functional.binary_cross_entropy_with_logits(
            scored.support_logits[list(flags)], torch.tensor(list(flags.values())).float()
        )
        kind = _CLOSED_ANSWERS.index(answer) if answer in _CLOSED_ANSWERS else 2
        loss = loss + nn.functional.cross_entropy(scored.type_logits, torch.tensor(kind))
        for place in sorted(flags, key=flags.get, reverse=True) if kind == 2 else ():
            if (start := scored.pieces[place][2].find(answer)) >= 0:
                span = _tokens_over(scored, place, start, start + len(answer))
                if len(span):
                    return loss + 2 * nn.functional.cross_entropy(scored.span_logits, span[[0, -1]])
        return loss

    def predict(self, question: Question, indices: Sequence[int]) -> dict[str, Any]:
        scored = self(question, indices)
        starts, ends = scored.span_logits
        lengths = torch.arange(len(ends)) - torch.arange(len(starts)).unsqueeze(1)
        possible = (lengths >= 0) & (lengths < _MAX_ANSWER_TOKENS)
        possible &= scored.owners == scored.owners.unsqueeze(1)
        totals = torch.where(possible, starts.unsqueeze(1) + ends, -torch.inf)
        first, last = map(int, torch.unravel_index(totals.argmax(), totals.shape))
        offsets, (*_, text) = scored.encoding[0].offsets, scored.pieces[scored.owners[first]]
        answers = (*_CLOSED_ANSWERS, text[offsets[first][0] : offsets[last][1]].strip())
        read = set(scored.owners.tolist())
        ranked = [
            (scored.support_logits[place], [question.name_of(index), number])
            for place in scored.support_logits.argsort(descending=True).tolist()
            for index, number, _ in [scored.pieces[place]]
            if number is not None and place in read
        ]
        return {
            "id": question.id,
            "answer": answers[scored.type_logits.argmax()],
            "supporting_facts": [f for rank, (s, f) in enumerate(ranked) if rank < 2 or s > 0],
        }


def _tokens_over(scored: _Scored, piece: int, start: int, end: int) -> Tensor:
    starts, ends = torch.tensor(scored.encoding[0].offsets).T
    return ((scored.owners == piece) & (ends > start) & (starts < end)).nonzero().flatten()
