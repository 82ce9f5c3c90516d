"""MuSiQue: plain paragraphs, answer aliases, and support by paragraph."""

from dataclasses import replace
from itertools import zip_longest

from mhqa_plugin.corpus import fields
from mhqa_plugin.records.hotpot import parse_spans
from mhqa_plugin.records.question import Question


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
