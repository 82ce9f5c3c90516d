"""Records whose answer is a span: HotpotQA, its kin, and questions that people type."""

from dataclasses import replace

from mhqa_plugin.corpus import fields
from mhqa_plugin.records.contexts import Context, context_of
from mhqa_plugin.records.labels import labels_of
from mhqa_plugin.records.layouts import QUESTION_KEYS
from mhqa_plugin.records.question import Question
from mhqa_plugin.records.steps import steps_of


def parse_spans(record: fields.Record, record_id: str, dataset: str) -> tuple[Question, Context]:
    category, warnings = record.get("type"), list[str]()
    text = fields.question_text(record, *QUESTION_KEYS)
    context = context_of(record, warnings.append)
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


def parse_hotpot(record: fields.Record, record_id: str) -> Question:
    return parse_spans(record, record_id, "hotpot")[0]


def parse_2wiki(record: fields.Record, record_id: str) -> Question:
    return parse_spans(record, record_id, "2wiki")[0]
