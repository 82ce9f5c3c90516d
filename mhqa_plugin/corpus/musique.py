"""MuSiQue: plain paragraphs, answer aliases, and support by paragraph."""

from collections.abc import Mapping
from dataclasses import replace

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.hotpot import parse_hotpot
from mhqa_plugin.corpus.question import Labels, Question
from mhqa_plugin.errors import RecordError


def parse_musique(record: fields.Record, record_id: str) -> Question:
    question = replace(parse_hotpot(record, record_id), dataset="musique")
    items = record.get("paragraphs")
    if not isinstance(items, list) or not all(isinstance(item, Mapping) for item in items):
        return question
    paragraphs = tuple(
        replace(paragraph, number=fields.as_index(item["idx"], '"idx"'))
        if item.get("idx") is not None
        else paragraph
        for paragraph, item in zip(question.paragraphs, items, strict=True)
    )
    flags = [item.get("is_supporting") for item in items] if question.labels else []
    if any(flag not in (None, True, False) for flag in flags):
        raise RecordError('"is_supporting" must be true or false, without quotes.')
    gold = tuple(index for index, flag in enumerate(flags) if flag)
    labels = question.labels and Labels(question.labels.answers, None, gold, len(gold))
    if record.get("answerable") is False:
        labels = Labels(answers=())
    hops, separator, _ = record_id.partition("__")
    return replace(
        question,
        paragraphs=paragraphs,
        labels=labels,
        type=hops[:4] if separator else None,
    )
