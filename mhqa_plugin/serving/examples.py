"""Questions to offer on an empty page. Rules propose them, and the model must answer them."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from random import Random

from more_itertools import roundrobin, unique_everseen

from mhqa_plugin.corpus.documents import Passage
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.errors import InputError
from mhqa_plugin.records import Paragraph
from mhqa_plugin.serving.service import Service

_WANTED, _MOST_TRIES, _SAMPLE = 3, 12, 300
_LEAST_CONFIDENCE = 0.6
_SUBJECT = (
    r"(?!(?:This|That|These|Those|It|They|There|Here|What|If|When|All|Each)\b)"
    r"(?P<subject>[A-Z][\w-]*(?: [\w-]+){1,4}?)"
)
# In the order in which they make the best examples.
_OF_HEADING = [
    (re.compile(r"(?P<all>(?:How|What|Who|When|Where|Why|Which|Can|Do) .{10,80})\?"), "{all}?"),
    (re.compile(r"How to (?P<task>[a-z].{8,60})"), "How do I {task}?"),
]
_OF_SENTENCE = [
    (re.compile(rf"{_SUBJECT} is led by [A-Z].*"), "Who leads {subject}?"),
    (re.compile(rf"{_SUBJECT} lasts .*"), "How long does {subject} last?"),
    (re.compile(rf"{_SUBJECT} costs .*"), "How much does {subject} cost?"),
    (
        re.compile(
            r"You (?:can|may) (?!also|then|not|be|have|want|need)(?P<task>[a-z]+(?: [\w-]+){3,8})\."
        ),
        "Can I {task}?",
    ),
    (re.compile(rf"{_SUBJECT} (?P<verb>is|are) (?:an?|the) .*"), "What {verb} {subject}?"),
]


def _proposed(passage: Passage) -> Iterator[tuple[int, str]]:
    """Each with the number of the rule that made it."""
    sentences = [sentence.strip() for sentence in Paragraph(None, passage.text).sentences]
    rules = [(*rule, passage.headings[-1:]) for rule in _OF_HEADING]
    rules += [(*rule, sentences) for rule in _OF_SENTENCE]
    for number, (pattern, wording, texts) in enumerate(rules):
        for match in filter(None, map(pattern.fullmatch, texts)):
            yield (
                number,
                re.sub(
                    r"(?<= )(The|An?) ", lambda m: m[0].lower(), wording.format(**match.groupdict())
                ),
            )
    if passage.headings and len(passage.headings[-1].split()) in range(2, 7):
        yield len(rules), passage.headings[-1]


def proposals(index: Index) -> list[tuple[str, str]]:
    """Questions of several sorts, each with the file that should answer it."""
    random, by_rule = Random(0), dict[int, list[tuple[str, str]]]()
    keys = sorted({state.key for state in index.files.values() if state.passages})
    draws = random.choices(keys, [index.sizes[key] for key in keys], k=_SAMPLE) if keys else []
    ids = dict.fromkeys(f"{key}:{random.randrange(index.sizes[key])}" for key in draws)
    for entry in map(index.get, filter(index.has, ids)):
        for rule, question in _proposed(entry.passage):
            by_rule.setdefault(rule, []).append((question, index.source_of(entry)))
    mixed = roundrobin(*(by_rule[rule] for rule in sorted(by_rule)))
    return list(islice(unique_everseen(mixed, lambda pair: pair[0]), _MOST_TRIES))


class Examples:
    """They are found when first wanted, and again once the documents have changed."""

    def __init__(self, service: Service) -> None:
        self._service, self._finding = service, asyncio.Lock()
        self._version, self._questions = "", list[str]()

    def known(self) -> list[str] | None:
        return (
            self._questions if self._version == self._service.watcher.view.index.version else None
        )

    async def found(self) -> list[str]:
        """One question waits at a time, so that readers' own questions pass between them."""
        async with self._finding:
            if (questions := self.known()) is not None:
                return questions
            index, questions = self._service.watcher.view.index, []
            for question, source in await asyncio.to_thread(proposals, index):
                with suppress(InputError):
                    _, line = await asyncio.wrap_future(
                        self._service.submit({"question": question})
                    )
                    is_sure = line["answer"] and line["confidence"] >= _LEAST_CONFIDENCE
                    if is_sure and any(cited["source"] == source for cited in line["evidence"]):
                        questions.append(question)
                if len(questions) == _WANTED:
                    break
            self._version, self._questions = index.version, questions
            return questions
