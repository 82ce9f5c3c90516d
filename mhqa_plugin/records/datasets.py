"""From one value of a file to Questions: unpacks it, tells its data set and parses it."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.json_stream import TOO_DEEP, Undecoded, unique_keys
from mhqa_plugin.corpus.limits import MAX_NESTING, MAX_RECORD_CHARACTERS
from mhqa_plugin.errors import RecordError
from mhqa_plugin.records.labels import labels_of, quotes_of, steps_of
from mhqa_plugin.records.layouts import (
    ID_KEYS,
    LABEL_KEYS,
    PARAGRAPH_KEYS,
    QUESTION_KEYS,
    question_text,
)
from mhqa_plugin.records.paragraphs import Context, context_of, has_context, paragraph_key
from mhqa_plugin.records.question import Question
from mhqa_plugin.records.wikihop import parse_wikihop

_OTHER_LISTS = ("candidates", "negative_ctxs", "hard_negative_ctxs", "question_decomposition")
# A list of texts, lists or objects, or an object whose first value is a list or a phrase. Prose
# such as "[1] It..." or "[[Oslo]] is..." is neither.
_STRUCTURE = re.compile(
    r"""\s*(?:\[\s*\]\s*$|\[\s*(?:[\[{(]|array\(\[)\s*["']|\[\s*["'].*["']\s*\]\s*$"""
    r"""|\[\s*\[\s*(?:null|\d+)\s*,|\{\s*["'](?:title|text)["']\s*:"""
    r"""|\{\s*["'][^"\n]{1,200}["']\s*:\s*(?:\[|array\(|"[^"\s]*\s[^"]*[.!?]"))""",
    re.DOTALL,
)


def single_records(value: Any, depth: int = 0) -> Iterator[Any]:
    """The value itself or, from SQuAD's and MRQA's nesting, a flat record for each question."""
    if not isinstance(value, Mapping) or value.keys() & QUESTION_KEYS or depth > 3:
        yield value
        return
    if value.keys() == {"header"}:  # MRQA's first line.
        return
    inner = next((k for k in ("qas", "data", "paragraphs") if isinstance(value.get(k), list)), None)
    items = value[inner] if inner else []
    if inner is None or (inner == "paragraphs" and not all(map(_has_questions, items[:1]))):
        yield value
        return
    shared = {key: value[key] for key in ("title", "context") if key in value}
    kind = Undecoded if isinstance(value, Undecoded) else dict
    for item in items:
        nested = kind({**shared, **item}) if isinstance(item, Mapping) else item
        yield from single_records(nested, depth + 1)


def _has_questions(paragraph: Any) -> bool:
    return isinstance(paragraph, Mapping) and "qas" in paragraph


def flattened(record: fields.Record, read_labels: bool = True) -> fields.Record:
    """With FlashRAG's `metadata` lifted, and JSON strings decoded, as tables hold them."""
    _check_nesting(record)
    metadata = record.get("metadata")
    if isinstance(metadata, str) and metadata.startswith("{"):
        with suppress(RecordError):
            metadata = _decoded(metadata, "metadata")
    flat = {**metadata, **record} if isinstance(metadata, Mapping) else dict(record)
    needed = {paragraph_key(flat), *(LABEL_KEYS if read_labels else ())} - {"answer", "evidence"}
    for key in (*PARAGRAPH_KEYS, *LABEL_KEYS, *_OTHER_LISTS):
        if isinstance(flat.get(key), str) and _STRUCTURE.match(flat[key]):
            with nullcontext() if key in needed else suppress(RecordError):
                flat[key] = _decoded(flat[key], key)
    return flat


def _decoded(text: str, key: str) -> Any:
    fields.check_length(text, f'"{key}"', MAX_RECORD_CHARACTERS)
    try:
        value = json.loads(text, object_pairs_hook=unique_keys)
    except RecursionError:
        raise RecordError(TOO_DEEP) from None
    except ValueError as error:
        raise RecordError(
            f'"{key}" is a list or an object written as text, and not valid JSON ({error}). '
            "Write it with json.dumps, not with str."
        ) from None
    _check_nesting({key: value})
    return value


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


# The registered names of their readers.
DATASETS = ("hotpot", "2wiki", "musique", "wikihop")
_SQUAD_KEYS = ("is_impossible", "detected_answers", "ctxs", "positive_ctxs", "answers_objects")


def parse_spans(record: fields.Record, record_id: str, dataset: str) -> tuple[Question, Context]:
    category, warnings = record.get("type"), list[str]()
    text = question_text(record, *QUESTION_KEYS)
    context = context_of(record, warnings.append)
    if quotes_of(record) is None:
        warnings.append('"evidence" is not used, as it is no list of quotes; see docs/data.md.')
    question = Question(
        id=record_id,
        text=text,
        paragraphs=context.paragraphs,
        dataset=dataset,
        type=category if isinstance(category, str) else None,
        warnings=tuple(dict.fromkeys(warnings)),
    )
    if (labels := labels_of(record, question, context)) and labels.answers:
        labels = replace(labels, steps=steps_of(record))
    return replace(question, labels=labels), context


def parse_musique(record: fields.Record, record_id: str) -> Question:
    question, context = parse_spans(record, record_id, "musique")
    paragraphs = tuple(
        replace(paragraph, number=fields.as_index(item["idx"], '"idx"'))
        if item and item.get("idx") is not None
        else paragraph
        for paragraph, item in zip_longest(question.paragraphs, context.objects)
    )
    hops, separator, _ = record_id.partition("__")
    return replace(question, paragraphs=paragraphs, type=hops[:4] if separator else None)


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
        advised = found if found in DATASETS else "hotpot"
        raise WrongDataset(
            f'This is a {found} record, and the reader is "{reader}". Use the "{advised}" '
            f"reader, as the training_configs/{advised}_* configs do."
        )
    return found or reader or "hotpot"


def parse_record(
    record: Any,
    dataset: str | None = None,
    default_id: str = "1",
    read_labels: bool = True,
    needs_context: bool = True,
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
        if not (needs_context or has_context(flat)):
            flat = {**flat, "context": []}
        if parse := {"musique": parse_musique, "wikihop": parse_wikihop}.get(name):
            question = parse(flat, record_id)
        else:
            question, _ = parse_spans(flat, record_id, name)
        if isinstance(record, Undecoded) and any("Unicode" in text for text in question.warnings):
            raise RecordError("A paragraph is not valid Unicode. Save the file as UTF-8.")
        return question
    except RecordError as error:
        error.record_id = None if given_id is None else record_id
        raise
