"""Questions over corpora, with their evidence and their hops, to fit and to measure search on.

The data is a folder with `folders/train/NAME/{documents,questions.jsonl}` and, in `data/`,
`hotpot_train`, `2wiki_train` and `musique_train` as `.jsonl.gz`.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.corpus.index.corpora import update_index
from mhqa_plugin.corpus.index.embedding import Embedding
from mhqa_plugin.corpus.index.index import Entry, Index
from mhqa_plugin.corpus.text import bare_title, content_words, words
from mhqa_plugin.records import Question, read_questions
from mhqa_plugin.retrieval.encoders import MODELS, Embedder
from mhqa_plugin.retrieval.scorer import write_pooled

# Settings are chosen on these, and the cross-encoder never sees them.
HELD_OUT = ("civicactions", "laboratory", "prometheus")
WIKIPEDIA = {"hotpot_train": 800, "2wiki_train": 500, "musique_train": 120}


class Hop(NamedTuple):
    # The question as it stands before this hop, and its words for the hop's answer.
    question: str
    words: str
    answer: str


class Asked(NamedTuple):
    text: str
    # One of the cross-encoder's kinds, or "" if it is not known.
    kind: str
    answers: list[str]
    # For each piece of evidence, in order, the passages that have it.
    evidence: list[list[Entry]]
    hops: list[Hop]
    sides: list[str]
    record: dict[str, Any]


def _spelled(text: str) -> str:
    return f" {' '.join(words(text))} "


def says(entry: Entry, text: str) -> bool:
    return _spelled(text) in _spelled(entry.passage.text)


def _replaced(before: str, after: str) -> str:
    """The words of `before` that `after` has replaced, if that is its main difference."""
    parts = before.split()
    changes = SequenceMatcher(None, _plain(parts), _plain(after.split())).get_opcodes()
    spans = [(a, b) for tag, a, b, *_ in changes if tag in ("replace", "delete")]
    if not spans or spans[-1][1] - spans[0][0] > len(parts) - 2:
        return ""
    start = spans[0][0] - (parts[spans[0][0] - 1 : spans[0][0]] == ["the"])
    return " ".join(parts[start : spans[-1][1]]).rstrip("?")


def _plain(parts: list[str]) -> list[str]:
    return ["".join(words(part)) for part in parts]


def _is_phrase(text: str, around: str) -> bool:
    return text.startswith("the ") and content_words(text) > content_words(around)


def _folder_hops(record: dict[str, Any]) -> list[Hop]:
    hops, question, steps = [], record["question"], record.get("steps") or []
    for step, following in pairwise(steps):
        own = step.get("words") or _replaced(question, following["question"])
        if not own or own not in question or (hops and not _is_phrase(own, hops[-1].answer)):
            return hops
        hops.append(Hop(question, own, step["answer"]))
        question = question.replace(own, step["answer"], 1)
    return hops


def _run_of(question: str, wanted: set[str]) -> re.Match[str] | None:
    """From the first of these words to the last."""
    found = [m for m in re.finditer(r"\w+", question) if m[0].lower() in wanted]
    return re.compile(".*").match(question, found[0].start(), found[-1].end()) if found else None


def _sides(question: str, evidence: list[list[Entry]]) -> list[str]:
    """Each side is the longest run of the question's words that only its own passage has."""
    held = [
        content_words(f"{' '.join(e[0].passage.headings)} {e[0].passage.text}")
        for e in evidence
        if e
    ]
    if len(held) != 2:
        return []
    sides = []
    for own, other in (held, held[::-1]):
        runs, goes_on = list[list[re.Match[str]]](), False
        for match in re.finditer(r"\w+", question):
            word = match[0].lower()
            if word in own - other:
                runs += [] if goes_on else [[]]
                runs[-1].append(match)
            goes_on = word in own - other
        best = max(reversed(runs), key=len, default=None)
        sides += [question[best[0].start() : best[-1].end()]] if best else []
    return sorted(sides, key=question.index) if len(sides) == 2 else []


def folder_questions(index: Index, path: Path) -> Iterator[Asked]:
    for record in file_values(str(path), str(path)):
        evidence = []
        for piece in record.get("evidence") or ():
            state = index.files.get(piece["file"])
            evidence.append(
                [e for e in index.entries_of(state.key if state else "") if says(e, piece["quote"])]
            )
        form, text = record.get("form") or record["kind"], record["question"]
        kind = (
            "chain"
            if form.endswith("_hop") and form != "one_hop"
            else "comparison"
            if form == "comparison"
            else "single"
        )
        # A question with no answer may have any form, and so may one for yes or no.
        kind = "" if form in ("unanswerable", "yes_no") and len(evidence) != 1 else kind
        sides = _sides(text, evidence) if kind == "comparison" else []
        yield Asked(text, kind, record["answers"], evidence, _folder_hops(record), sides, record)


def _wikipedia_hops(question: Question) -> list[Hop]:
    """A hop's words run over those of its own step, from the article before them."""
    assert question.labels
    hops, text, steps = [], question.text, question.labels.steps
    for number, step in enumerate(steps[:-1]):
        following = steps[number + 1]
        later = content_words(" ".join(s.question for s in steps[number + 1 :])) - content_words(
            step.answer
        )
        own = content_words(step.question) - later - {"name", "film"}
        if step.answer not in following.question or not (run := _run_of(text, own)):
            break
        lead = re.search(r"\b[Tt]he (?:(?!the |of )[a-z-]+ ){0,3}$", text[: run.start()])
        rest = re.match(
            r"(?: \([^)]*\)|\))?(?:'s (?:[a-z-]+ )?[a-z-]+(?<!born)(?<!die))?", text[run.end() :]
        )
        found = text[
            lead.start() if lead else run.start() : run.end() + (rest.end() if rest else 0)
        ]
        after = text[text.index(found) + len(found) :]
        if re.search(r"\b(?:where|which|that|who)\b", found) and later.isdisjoint(words(after)):
            found += after.rstrip("? ")
        is_old = any(content_words(found) <= content_words(hop.answer) for hop in hops)
        if is_old or len(found.split()) > len(text.split()) - 2 or len(content_words(found)) < 2:
            break
        hops.append(Hop(text, found, step.answer))
        text = text.replace(found, step.answer, 1)
    return hops


def wikipedia_questions(index: Index, questions: list[Question]) -> Iterator[Asked]:
    by_text = {e.passage.text: e for key in index.sizes for e in index.entries_of(key)}
    for question in questions:
        assert question.labels
        gold = [question.paragraphs[place] for place in question.labels.gold]
        evidence = [[by_text[p.text]] if p.text in by_text else [] for p in gold]
        text, compares = question.text, "comparison" in (question.type or "")
        starts = (
            (text.lower().find(name.lower()), name)
            for p in gold
            if (name := bare_title(p.title or ""))
        )
        sides = [text[at : at + len(name)] for at, name in sorted(starts) if at >= 0]
        hops = [] if compares else _wikipedia_hops(question)
        kind = "comparison" if compares else "chain" if hops else ""
        sides = sides if compares and len(sides) == 2 else []
        yield Asked(text, kind, list(question.labels.answers), evidence, hops, sides, {})


def corpora(data: Path, work: Path) -> Iterator[tuple[str, Index, list[Asked]]]:
    """Their indexes are kept in `work`."""
    embedding = Embedding(Embedder(MODELS))
    for folder in sorted((data / "folders" / "train").iterdir()):
        index = update_index([folder / "documents"], work / folder.name, embedding=embedding).index
        yield folder.name, index, list(folder_questions(index, folder / "questions.jsonl"))
    for name, count in WIKIPEDIA.items():
        questions = list(islice(read_questions(data / "data" / f"{name}.jsonl.gz"), count))
        pooled = write_pooled(questions, work / f"{name}.jsonl")
        index = update_index([pooled], work / name, embedding=embedding).index
        yield name, index, list(wikipedia_questions(index, questions))
