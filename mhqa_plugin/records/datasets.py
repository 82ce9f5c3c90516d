"""From one record to a Question: tells its data set, and parses it as that."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.json_stream import Undecoded
from mhqa_plugin.errors import RecordError
from mhqa_plugin.records.contexts import Context, context_of, has_context
from mhqa_plugin.records.labels import labels_of, quotes_of, steps_of
from mhqa_plugin.records.layouts import ID_KEYS, LABEL_KEYS, QUESTION_KEYS, question_text
from mhqa_plugin.records.nesting import flattened
from mhqa_plugin.records.question import Question
from mhqa_plugin.records.wikihop import parse_wikihop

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
