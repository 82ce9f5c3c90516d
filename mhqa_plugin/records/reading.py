"""From files to Questions: streams them, and puts the place of a bad record in its error."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.records import tables
from mhqa_plugin.records.datasets import WrongDataset, parse_record, single_records
from mhqa_plugin.records.layouts import NoLayout
from mhqa_plugin.records.question import Question
from mhqa_plugin.storage.sources import Source, resolve

logger = logging.getLogger(__name__)

Entry = Question | RecordError

_MOST_WARNINGS = 10
# A file that opens with this many bad records is the wrong file.
_GIVE_UP_AFTER = 100


class InMemory(NamedTuple):
    """Records that are Python objects already, in the place of files."""

    records: Sequence[Any]


def read_entries(
    source: Source | InMemory,
    dataset: str | None = None,
    read_labels: bool = True,
    check: Callable[[Question], None] | None = None,
    needs_context: bool = True,
) -> Iterator[Entry]:
    """Stream a Question or a RecordError for each record, in order.

    A record without an id takes its number, counted from 1 through all the files. `check` may
    raise a RecordError of its own. A fault of a whole file raises InputError.
    """
    numbers = count(1)
    parse = partial(
        parse_record, dataset=dataset, read_labels=read_labels, needs_context=needs_context
    )

    def entries(records: Iterable[Any], place: str) -> Iterator[Entry]:
        for number, record in enumerate(records, 1):
            yield _entry(record, place and f"{place} {number}", next(numbers), parse, check)

    if isinstance(source, InMemory):
        yield from _watched("Input", entries(source.records, "Record" * (len(source.records) > 1)))
        return
    for name, path in resolve(source):
        is_table = name.lower().endswith(tables.SUFFIXES)
        values = tables.table_records(name, Path(path)) if is_table else file_values(name, path)
        records = (record for value in values for record in single_records(value))
        yield from _watched(name, _unless_wrong_file(name, entries(records, f"{name}, record")))


def _entry(
    record: Any,
    place: str,
    number: int,
    parse: Callable[..., Question],
    check: Callable[[Question], None] | None,
) -> Entry:
    question = None
    try:
        question = parse(record, default_id=str(number))
        if check is not None:
            check(question)
        return question
    except RecordError as error:
        known_id = question.id if question else error.record_id
        label = f" (id {known_id[:80]})" if known_id else ""
        kind = type(error) if isinstance(error, WrongDataset | NoLayout) else RecordError
        return kind(f"{place}{label}: {error}" if place else str(error), known_id or str(number))


def _unless_wrong_file(name: str, entries: Iterator[Entry]) -> Iterator[Entry]:
    """Holds back the errors that a file opens with, so that the wrong file gets one message."""
    errors: list[RecordError] = []
    for entry in entries:
        if isinstance(entry, Question):
            yield from chain(errors, [entry], entries)
            return
        errors.append(entry)
        if isinstance(entry, WrongDataset) or len(errors) == _GIVE_UP_AFTER:
            raise InputError(str(errors[0]))
    if not errors:
        raise InputError(f"{name}: the file has no records.")
    if all(isinstance(error, NoLayout) for error in errors):
        raise InputError(str(errors[0]))
    yield from errors


def _watched(name: str, entries: Iterator[Entry]) -> Iterator[Entry]:
    """Warns of what was repaired, and at the file's end of the labels that it lacks."""
    number, repaired, gaps = 0, 0, Counter[str | None]()
    for number, entry in enumerate(entries, 1):
        if isinstance(entry, Question):
            gaps[_gap_in_labels(entry)] += 1
            repaired += bool(entry.warnings)
            if entry.warnings and repaired <= _MOST_WARNINGS:
                logger.warning("%s, record %d: %s", name, number, " ".join(entry.warnings[:3]))
        yield entry
    if repaired > _MOST_WARNINGS:
        logger.warning("%s: %d records in all had a part repaired or left out.", name, repaired)
    for gap in filter(None, gaps):
        logger.warning("%s: %d of %d records %s", name, gaps[gap], number, gap)


def _gap_in_labels(question: Question) -> str | None:
    labels = question.labels
    if labels is None or not labels.answers or question.dataset == "wikihop":
        return None
    if not labels.num_gold:
        return "have no evidence labels. They teach no evidence, and count in no support figure."
    if labels.quotes:
        is_lacking = len(labels.gold) < labels.num_gold and question.paragraphs
        return "quote evidence that their context lacks." if is_lacking else None
    if len(labels.gold) < labels.num_gold and question.paragraphs:
        return "name a supporting title that their context lacks. Titles must match exactly."
    if labels.facts is None and question.dataset != "musique" and not labels.by_paragraph:
        return (
            "name no supporting sentences, or number them in plain paragraphs. Only their gold "
            "paragraphs are used; give lists of sentences with their numbers to use the rest."
        )
    return None


def read_questions(source: Source, dataset: str | None = None) -> Iterator[Question]:
    return without_errors(read_entries(source, dataset))


def without_errors(entries: Iterable[Entry], skip_bad_records: bool = False) -> Iterator[Question]:
    """A bad record raises at once, or is skipped and counted."""
    skipped, first = 0, None
    for entry in entries:
        if isinstance(entry, Question):
            yield entry
        elif skip_bad_records:
            skipped, first = skipped + 1, first or entry
        else:
            raise entry
    if skipped:
        logger.warning("Skipped %d bad records. The first: %s", skipped, first)


def require_labels(question: Question) -> None:
    if question.labels is None:
        raise RecordError(
            '"answer" is missing. Training and scoring need it, or "answers": [] for a '
            "question that has none; `predict` does not."
        )
