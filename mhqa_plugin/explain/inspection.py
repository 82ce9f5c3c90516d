"""Counts that predict trouble, from what a reader makes of a file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from allennlp.common import Tqdm
from more_itertools import chunked

from mhqa_plugin.dataset_readers import QuestionReader
from mhqa_plugin.dataset_readers.base import SELECTION_BLOCK
from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.dataset_readers.span_labels import answer_spans, answer_type
from mhqa_plugin.records import Question
from mhqa_plugin.records.matching import find_answer
from mhqa_plugin.storage.sources import Source

TROUBLES = (
    "bad_record",
    "no_answer_given",
    "no_paragraphs",
    "no_sentence_labels",
    "gold_paragraph_missing",
    "gold_paragraph_not_selected",
    "supporting_fact_out_of_range",
    "answer_not_in_context",
    "answer_not_selected",
    "answer_cut_off",
    "truncated",
    "question_has_no_edge",
)
_EXAMPLES = 3


def _troubles(question: Question, reading: Reading) -> Iterator[str]:
    read, labels = reading.selection.read, question.labels
    if not question.paragraphs:
        yield "no_paragraphs"
    if reading.truncated:
        yield "truncated"
    if not reading.graph.question_is_linked:
        yield "question_has_no_edge"
    if labels is None or not labels.answers:
        yield "no_answer_given"
        return
    if labels.facts is None and question.dataset not in ("musique", "wikihop"):
        yield "no_sentence_labels"
    if len(labels.gold) < labels.num_gold:
        yield "gold_paragraph_missing"
    if not set(labels.gold).issubset(read):
        yield "gold_paragraph_not_selected"
    sizes = {question.name_of(i): len(question.paragraphs[i].sentence_spans) for i in labels.gold}
    if any(name in sizes and not 0 <= n < sizes[name] for name, n in labels.facts or ()):
        yield "supporting_fact_out_of_range"
    if answer_type(question) == 0 and not answer_spans(question, reading.passage):
        holders = [
            index
            for index, paragraph in enumerate(question.paragraphs)
            if any(find_answer(answer, paragraph.text) for answer in labels.answers)
        ]
        if not holders:
            yield "answer_not_in_context"
        else:
            yield "answer_not_selected" if set(holders).isdisjoint(read) else "answer_cut_off"


def inspect_file(reader: QuestionReader, source: Source, training: bool) -> dict[str, Any]:
    found: dict[str, list[str]] = {trouble: [] for trouble in TROUBLES}
    sizes = []
    entries = reader.entries(source, "optional")
    for block in chunked(Tqdm.tqdm(entries, desc="inspecting", unit="record"), SELECTION_BLOCK):
        found["bad_record"] += [str(entry) for entry in block if not isinstance(entry, Question)]
        questions = [entry for entry in block if isinstance(entry, Question)]
        for question, example in zip(questions, reader.examples(questions, training), strict=True):
            reading = reader.instance(example)["metadata"].metadata
            sizes.append((len(reading.passage.token_ids), len(reading.passage.nodes) - 1))
            for trouble in _troubles(question, reading):
                found[trouble].append(question.id)
    report: dict[str, Any] = {
        "records": len(sizes) + len(found["bad_record"]),
        "counts": {trouble: len(ids) for trouble, ids in found.items()},
        "examples": {trouble: ids[:_EXAMPLES] for trouble, ids in found.items() if ids},
    }
    for name, column in zip(("tokens", "sentences"), zip(*sizes, strict=True), strict=False):
        report[name] = {"median": int(np.median(column)), "max": max(column)}
    if len(found["gold_paragraph_missing"]) > len(sizes) / 10:
        report["advice"] = (
            "Many records lack a gold paragraph, as in HotpotQA's fullwiki files. "
            "Train on the distractor files."
        )
    return report
