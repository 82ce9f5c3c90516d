"""From files to Questions: picks the parser, and puts the place of a bad record in its error."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.corpus.hotpot import parse_2wiki, parse_hotpot
from mhqa_plugin.corpus.json_stream import TOO_DEEP
from mhqa_plugin.corpus.limits import MAX_NESTING
from mhqa_plugin.corpus.musique import parse_musique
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
_LABEL_KEYS = ("answer", "answers", "golden_answers", "answer_aliases", "supporting_facts")
# A file that opens with this many bad records is the wrong file.
_GIVE_UP_AFTER = 100


class WrongDataset(RecordError):
    pass


def dataset_of(record: fields.Record) -> str | None:
    """The data set that a record's fields give away. HotpotQA's form is common to several."""
    if record.get("candidates") is not None:
        return "wikihop"
    if record.get("evidences") is not None:
        return "2wiki"
    if record.get("level") is not None and record.get("supporting_facts") is not None:
        return "hotpot"
    paragraphs = record.get("paragraphs")
    first = paragraphs[0] if isinstance(paragraphs, list) and paragraphs else None
    return "musique" if isinstance(first, Mapping) and "paragraph_text" in first else None


def parse_record(
    record: Any, dataset: str | None = None, default_id: str = "1", read_labels: bool = True
) -> Question:
    """Parse one record as `dataset`, or as whichever data set it looks like."""
    if isinstance(record, RecordError):
        raise record
    if not isinstance(record, Mapping):
        raise RecordError(f"A record must be an object, not {fields.kind_of(record)}.")
    given_id = fields.first_present(record, "_id", "id")
    record_id = default_id if given_id is None else fields.as_label(given_id, "The id")
    try:
        _check_nesting(record)
        if isinstance(record.get("metadata"), Mapping):  # FlashRAG keeps the context there.
            record = {**record["metadata"], **record}
        found = dataset_of(record)
        foreign_key = {"wikihop": "context", "musique": "supporting_facts"}.get(dataset or "")
        if found is None and foreign_key and record.get(foreign_key) is not None:
            found = "hotpot"
        if dataset and found and found != dataset:
            raise WrongDataset(
                f'This is a {found} record, and the reader is "{dataset}". Use the "{found}" '
                f"reader, as the training_configs/{found}_* configs do."
            )
        if not read_labels:
            record = {key: value for key, value in record.items() if key not in _LABEL_KEYS}
        return PARSERS[dataset or found or "hotpot"](record, record_id)
    except RecordError as error:
        error.record_id = None if given_id is None else record_id
        raise


def _check_nesting(record: fields.Record) -> None:
    level: list[Any] = [record]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, Mapping) else parent)
            if isinstance(child, list | dict | RecordError)
        ]
        if not level:
            return
        for child in level:
            if isinstance(child, RecordError):
                raise child
    raise RecordError(TOO_DEEP)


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
    total = 0
    for name, path in resolve(source):
        errors: list[RecordError] = []
        number, gaps = 0, Counter[str | None]()
        for number, value in enumerate(file_values(name, path), 1):
            total += 1
            question = None
            try:
                question = parse_record(value, dataset, str(total), read_labels)
                if check is not None:
                    check(question)
            except RecordError as error:
                known_id = question.id if question else error.record_id
                label = f" (id {known_id[:80]})" if known_id else ""
                placed = RecordError(
                    f"{name}, record {number}{label}: {error}", known_id or str(total)
                )
                if len(errors) == number - 1:
                    errors.append(placed)
                    if isinstance(error, WrongDataset) or len(errors) == _GIVE_UP_AFTER:
                        raise InputError(str(placed if number == 1 else errors[0])) from None
                yield placed
            else:
                gaps[_gap_in_labels(question)] += 1
                yield question
        if number == 0:
            raise InputError(f"{name}: the file has no records.")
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
    if labels.facts is None and question.dataset != "musique":
        return (
            "number their supporting sentences but give plain paragraphs. Only their gold "
            "paragraphs are used; give lists of sentences to use the rest."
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
        raise RecordError('"answer" is missing. Training and scoring need it; `predict` does not.')
