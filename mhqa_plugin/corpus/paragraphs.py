"""Parses a record's paragraphs, in each of the layouts that people keep them in."""

from collections.abc import Mapping
from typing import Any

from mhqa_plugin.corpus import fields, limits
from mhqa_plugin.corpus.question import Paragraph
from mhqa_plugin.errors import RecordError

_BODY_KEYS = ("sentences", "text", "paragraph_text", "content")
_VERBS = {"is", "are", "was", "were", "has", "have", "had"}


def parse_paragraphs(context: Any) -> tuple[Paragraph, ...]:
    if isinstance(context, str):
        context = [context]
    elif isinstance(context, Mapping):
        body_key = next((key for key in _BODY_KEYS if key in context), None)
        if body_key is None or "title" not in context:
            context = list(context.items())
        elif isinstance(context["title"], list):
            context = fields.as_rows(context, ("title", body_key), "the context")
        else:
            context = [context]
    items = fields.as_list(context, "The context", limits.MAX_PARAGRAPHS)
    return tuple(_paragraph(item, f"Paragraph {place}") for place, item in enumerate(items, 1))


def _reads_as_sentence(title: str) -> bool:
    return title.endswith(".") and not _VERBS.isdisjoint(title.split())


def _paragraph(item: Any, what: str) -> Paragraph:
    if isinstance(item, str):
        title, body = None, item
    elif isinstance(item, Mapping):
        title, body = fields.first_present(item, "title"), fields.first_present(item, *_BODY_KEYS)
        if body is None:
            raise RecordError(f'{what} has no "text" or "sentences".')
    elif isinstance(item, list | tuple) and len(item) == 2:
        title, body = item
        if isinstance(title, str) and isinstance(body, str) and _reads_as_sentence(title):
            raise RecordError(
                f"{what} has a sentence where its title belongs. Write [title, [sentences]], or "
                "use null as the title."
            )
    else:
        raise RecordError(
            f"{what} must be text, a [title, sentences] pair or an object with a title and a "
            f"text; it is {fields.kind_of(item)}. See docs/data.md for the accepted forms."
        )
    if title is not None:
        title = fields.as_label(title, f"{what}'s title")
        fields.check_length(title, f"{what}'s title", limits.MAX_QUESTION_CHARACTERS)
    if isinstance(body, list | tuple):
        sentences = [fields.as_text(sentence, f"{what}: each sentence") for sentence in body]
        paragraph = Paragraph.from_sentences(title, sentences)
    else:
        paragraph = Paragraph(title, fields.as_text(body, f"{what}'s text"))
    fields.check_length(paragraph.text, what, limits.MAX_PARAGRAPH_CHARACTERS)
    return paragraph
