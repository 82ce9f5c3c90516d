"""From files to Questions: picks the parser, and puts the place of a bad record in its error."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, count
from typing import Any

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.corpus.hotpot import parse_2wiki, parse_hotpot, parse_spans
from mhqa_plugin.corpus.json_stream import Undecoded
from mhqa_plugin.corpus.layouts import ID_KEYS, LABEL_KEYS
from mhqa_plugin.corpus.musique import parse_musique
from mhqa_plugin.corpus.nesting import flattened, single_records
from mhqa_plugin.corpus.question import Question
from mhqa_plugin.corpus.sources import Source, resolve
from mhqa_plugin.corpus.wikihop import parse_wikihop
from mhqa_plugin.errors import InputError, RecordError

logger = logging.getLogger(__name__)

# Keyed by the registered name of the data set's reader.
PARSERS: dict[str, Callable[[fields.Record, str], Question]] = {
    "hotpot": parse_hotpot,
    "2wiki": parse_2wiki,
    "musique": parse_musique,
    "wikihop": parse_wikihop,
}
_SQUAD_KEYS = ("is_impossible", "detected_answers", "ctxs", "positive_ctxs", "answers_objects")
_MOST_WARNINGS = 10
# A file that opens with this many bad records is the wrong file.
_GIVE_UP_AFTER = 100


class WrongDataset(RecordError):
    pass


def dataset_of(record: fields.Record) -> str | None:
    """The data set whose rule scores a record, if its fields give that away.

    HotpotQA's form is common to several. `squad` stands for all that use SQuAD's rule.
    """

    def has(*keys: str) -> bool:
        return fields.first_present(record, *keys) is not None

    if has("candidates") and (record["candidates"] != [] or has("supports")):
        return "wikihop"
    if has("evidences"):
        return "2wiki"
    if has("level") and has("supporting_facts", "supporting_titles", "gold_paragraphs"):
        return "hotpot"
    paragraphs, answers = record.get("paragraphs"), record.get("answers")
    first = paragraphs[0] if isinstance(paragraphs, list) and paragraphs else paragraphs
    if isinstance(first, Mapping) and "paragraph_text" in first:
        return "musique"
    if has("supporting_facts"):
        return None
    if has("question_decomposition"):
        return "musique"
    answer = answers[0] if isinstance(answers, list) and answers else answers
    is_longbench = has("input") and not has("question")
    return "squad" if isinstance(answer, Mapping) or has(*_SQUAD_KEYS) or is_longbench else None


def _parser_for(record: fields.Record, reader: str | None) -> str:
    """Every span reader takes every span data set; its own is only the default."""
    found = dataset_of(record)
    foreign_key = {"wikihop": "context", "musique": "supporting_facts"}.get(reader or "")
    if found is None and foreign_key and record.get(foreign_key) is not None:
        found = "hotpot"
    if reader and found and (found == "wikihop") != (reader == "wikihop"):
        advised = found if found in PARSERS else "hotpot"
        raise WrongDataset(
            f'This is a {found} record, and the reader is "{reader}". Use the "{advised}" '
            f"reader, as the training_configs/{advised}_* configs do."
        )
    return found or reader or "hotpot"


def parse_record(
    record: Any, dataset: str | None = None, default_id: str = "1", read_labels: bool = True
) -> Question:
    """Parse one record as the data set that it looks like, or else as `dataset`."""
    if isinstance(record, RecordError):
        raise record
    if not isinstance(record, Mapping):
        raise RecordError(f"A record must be an object, not {fields.kind_of(record)}.")
    given_id = fields.first_present(record, *ID_KEYS)
    record_id = default_id if given_id is None else fields.as_label(given_id, "The id")
    try:
        flat = flattened(record, read_labels)
        name = _parser_for(flat, dataset)
        if not read_labels:
            # The keys stay, for a message about the layout to list.
            flat = {key: () if key in LABEL_KEYS else value for key, value in flat.items()}
        if name in PARSERS:
            question = PARSERS[name](flat, record_id)
        else:
            question, _ = parse_spans(flat, record_id, name)
        if isinstance(record, Undecoded) and any("Unicode" in text for text in question.warnings):
            raise RecordError("A paragraph is not valid Unicode. Save the file as UTF-8.")
        return question
    except RecordError as error:
        error.record_id = None if given_id is None else record_id
        raise


def read_entries(
    source: Source,
    dataset: str | None = None,
    read_labels: bool = True,
    check: Callable[[Question], None] | None = None,
) -> Iterator[Question | RecordError]:
    """Stream a Question or a RecordError for each record, in order.

    A record without an id takes its number, counted from 1 through all the files. `check` may
    raise a RecordError of its own. A fault of a whole file raises InputError.
    """
    numbers = count(1)
    for name, path in resolve(source):
        records = (record for value in file_values(name, path) for record in single_records(value))
        entries = (
            _entry(record, f"{name}, record {place}", next(numbers), dataset, read_labels, check)
            for place, record in enumerate(records, 1)
        )
        yield from _watched(name, _unless_wrong_file(name, entries))


def _entry(
    record: Any,
    place: str,
    number: int,
    dataset: str | None,
    read_labels: bool,
    check: Callable[[Question], None] | None,
) -> Question | RecordError:
    question = None
    try:
        question = parse_record(record, dataset, str(number), read_labels)
        if check is not None:
            check(question)
        return question
    except RecordError as error:
        known_id = question.id if question else error.record_id
        label = f" (id {known_id[:80]})" if known_id else ""
        kind = type(error) if isinstance(error, WrongDataset | fields.NoLayout) else RecordError
        return kind(f"{place}{label}: {error}", known_id or str(number))


def _unless_wrong_file(
    name: str, entries: Iterator[Question | RecordError]
) -> Iterator[Question | RecordError]:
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
    if all(isinstance(error, fields.NoLayout) for error in errors):
        raise InputError(str(errors[0]))
    yield from errors


def _watched(
    name: str, entries: Iterator[Question | RecordError]
) -> Iterator[Question | RecordError]:
    """Warns of what was mended, and at the file's end of the labels that it lacks."""
    number, mended, gaps = 0, 0, Counter[str | None]()
    for number, entry in enumerate(entries, 1):
        if isinstance(entry, Question):
            gaps[_gap_in_labels(entry)] += 1
            mended += bool(entry.warnings)
            if entry.warnings and mended <= _MOST_WARNINGS:
                logger.warning("%s, record %d: %s", name, number, " ".join(entry.warnings[:3]))
        yield entry
    if mended > _MOST_WARNINGS:
        logger.warning("%s: %d records in all had a paragraph mended or left out.", name, mended)
    for gap in filter(None, gaps):
        logger.warning("%s: %d of %d records %s", name, gaps[gap], number, gap)


def _gap_in_labels(question: Question) -> str | None:
    labels = question.labels
    if labels is None or not labels.answers or question.dataset == "wikihop":
        return None
    if not labels.num_gold:
        return "have no evidence labels. They teach no evidence, and count in no support figure."
    if len(labels.gold) < labels.num_gold:
        return "name a supporting title that their context lacks. Titles must match exactly."
    if labels.facts is None and question.dataset != "musique" and not labels.by_paragraph:
        return (
            "name no supporting sentences, or number them in plain paragraphs. Only their gold "
            "paragraphs are used; give lists of sentences with their numbers to use the rest."
        )
    return None


def read_questions(
    source: Source,
    dataset: str | None = None,
    skip_bad_records: bool = False,
    check: Callable[[Question], None] | None = None,
) -> Iterator[Question]:
    """Stream the Questions. A bad record raises at once, or is skipped and counted."""
    skipped, first = 0, None
    for entry in read_entries(source, dataset, check=check):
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
            '"answer" is missing. Training and scoring need it, or "is_impossible": true for a '
            "question that has none; `predict` does not."
        )
