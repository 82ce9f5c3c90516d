"""Writes one-hop questions about training paragraphs, so that a model keeps that skill."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

import torch
from allennlp.common import FromParams
from more_itertools import chunked
from torch import Tensor
from transformers import AutoModelForQuestionAnswering, AutoModelForSeq2SeqLM, AutoTokenizer

from mhqa_plugin.corpus.text import content_words, plain_spaces
from mhqa_plugin.models.span_decoding import best_spans
from mhqa_plugin.records import Labels, Question
from mhqa_plugin.records.derived import UNANSWERABLE
from mhqa_plugin.storage.cache import ResultCache

_PROMPT = "Generate a question about the following text: {}: {}"
_OPENERS = ("What", "Which", "Who", "When", "Where", "Why", "How")
# Left to itself, a writer opens nearly every question with "What".
_OPENER_TEMPERATURE = 1.2
_BATCH_SIZE = 24
_MAX_TOKENS = 30
# The checkpoint's least probability for an answer that is kept, and for none.
_SURE_OF_ANSWER, _SURE_OF_NONE = 0.35, 0.75


class _Task(NamedTuple):
    title: str
    paragraph: str
    sentence: str
    seed: int


class _Written(NamedTuple):
    question: str
    # Empty if the paragraph gives none.
    answer: str
    # Where it starts in the paragraph; 0 for one in the title.
    start: int


class QuestionWriter(FromParams):
    """`writer`, an instruction-tuned T5, asks about one sentence. `answerer`, a SQuAD 2 checkpoint,
    labels the question from the paragraph, with an answer or none, and it is kept if that is sure.

    Both run on the CPU.
    """

    def __init__(self, writer: str, answerer: str) -> None:
        self._names = writer, answerer

    @property
    def cache_key(self) -> Any:
        return self._names

    @cached_property
    def _writer(self) -> tuple[Any, Any]:
        name = self._names[0]
        model = AutoModelForSeq2SeqLM.from_pretrained(
            name, trust_remote_code=False, dtype=torch.float32
        )
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False), model

    @cached_property
    def _answerer(self) -> tuple[Any, Any]:
        name = self._names[1]
        model = AutoModelForQuestionAnswering.from_pretrained(
            name, trust_remote_code=False, dtype=torch.float32
        )
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False), model

    def write(
        self, questions: list[Question], randoms: list[Random], cache: ResultCache
    ) -> list[Question | None]:
        """For each record, a new question among its paragraphs, or None."""
        places, tasks = {}, []
        for number, (question, random) in enumerate(zip(questions, randoms, strict=True)):
            choices = [
                (index, (paragraph.title, paragraph.text, sentence.strip()))
                for index, paragraph in enumerate(question.paragraphs)
                if paragraph.title and len(paragraph.text.split()) <= 150
                for sentence in paragraph.sentences
                if 8 <= len(sentence.split()) <= 45
            ]
            if choices:
                places[number], texts = random.choice(choices)
                title, paragraph, sentence = map(plain_spaces, texts)
                tasks.append(_Task(title, paragraph, sentence, random.getrandbits(32)))
        found: list[Question | None] = [None] * len(questions)
        for number, written in zip(places, cache.results(self, self._write, tasks), strict=True):
            if written:
                found[number] = _record(questions[number], places[number], _Written(*written))
        return found

    @torch.inference_mode()
    def _write(self, tasks: Sequence[_Task]) -> list[_Written | None]:
        asked: dict[_Task, str] = {}
        for batch in chunked(sorted(tasks, key=lambda t: len(t.title + t.sentence)), _BATCH_SIZE):
            asked.update(zip(batch, self._questions(batch), strict=True))
        return [
            self._labelled(task, asked[task]) if stands_alone(asked[task], task.title) else None
            for task in tasks
        ]

    def _questions(self, tasks: list[_Task]) -> list[str]:
        tokenizer, model = self._writer
        openers = [ids[0] for ids in tokenizer(_OPENERS, add_special_tokens=False).input_ids]
        waits = [[r.expovariate(1) for _ in openers] for r in (Random(t.seed) for t in tasks)]

        def draw_opener(written: Tensor, scores: Tensor) -> Tensor:
            if written.size(1) > 1:
                return scores
            drawn = torch.full_like(scores, -torch.inf)  # By the Gumbel-max trick.
            drawn[:, openers] = scores[:, openers] / _OPENER_TEMPERATURE - torch.tensor(waits).log()
            return drawn

        prompts = [_PROMPT.format(task.title, task.sentence) for task in tasks]
        tokens = tokenizer(prompts, padding=True, truncation=True, return_tensors="pt")
        written = model.generate(
            **tokens, max_new_tokens=_MAX_TOKENS, logits_processor=[draw_opener]
        )
        return tokenizer.batch_decode(written, skip_special_tokens=True)

    def _labelled(self, task: _Task, question: str) -> _Written | None:
        tokenizer, model = self._answerer
        text = f"{task.title}: {task.paragraph}"
        tokens = tokenizer(question, text, truncation=True, return_tensors="pt")
        scores = model(**tokens)
        start, end = scores.start_logits.float().softmax(-1), scores.end_logits.float().softmax(-1)
        if start[0, 0] * end[0, 0] >= _SURE_OF_NONE:
            return _Written(question, "", 0)
        in_text = torch.tensor([[part == 1 for part in tokens.sequence_ids()]])
        span = best_spans(start.log(), end.log(), in_text, in_text.long(), _MAX_TOKENS)
        first, last = map(int, span)
        left, right = tokens.token_to_chars(first).start, tokens.token_to_chars(last).end
        answer = text[left:right].strip()
        if start[0, first] * end[0, last] < _SURE_OF_ANSWER or not may_answer(answer, question):
            return None
        return _Written(question, answer, max(left - len(task.title) - 2, 0))


def _record(question: Question, index: int, written: _Written) -> Question:
    ends = [end for _, end in question.paragraphs[index].sentence_spans]
    fact = question.name_of(index), bisect(ends, written.start)
    labels = Labels((written.answer,), (fact,), (index,), 1) if written.answer else UNANSWERABLE
    return replace(question, text=written.question, labels=labels)


def stands_alone(question: str, title: str) -> bool:
    """Whether it is whole, and says what it is about."""
    asked = content_words(question) - {"name"}
    return question.endswith("?") and (len(asked) >= 4 or bool(asked & content_words(title)))


def may_answer(answer: str, question: str) -> bool:
    """Not if the question gives it away, or if "How many" gets a year or a name."""
    is_year_or_name = re.search(r"\b(?:1\d|20)\d\d\b|^[A-Z][^\d]*$", answer)
    if question.startswith("How ") and is_year_or_name:
        return False
    return bool(content_words(answer) - content_words(question))
