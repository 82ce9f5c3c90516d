"""Plain text and Markdown."""

import json
import re
import tomllib
from functools import cache
from typing import Any

import charset_normalizer
import yaml
from markdown_it import MarkdownIt
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from mhqa_plugin.corpus.lines import layout_ends
from mhqa_plugin.documents.markup import LINE, blocks_of
from mhqa_plugin.documents.passage import Block, Document, Unreadable

# With more to choose from, a few accents in English text are guessed wrongly.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(.{0,20000}?\n)??\1[ \t]*(?:\n|$)", re.DOTALL)
_TEMPLATE_TAG = re.compile(
    r"\{%-?\s*comment\s*-?%\}.{0,5000}?\{%-?\s*endcomment\s*-?%\}"
    r"""|\{%-?\s*(?!include|if|elsif|assign|unless)\w+\s+["']([^"'\n]{0,300})["'][^%]{0,300}%\}"""
    r"|\{%[^%]{0,500}%\}|\{\{[^{}]{0,300}\}\}",
    re.DOTALL,
)


def _decoded(data: bytes) -> str:
    if (match := charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()) is None:
        raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252")
    return re.sub(r"\r\n?", "\n", str(match))


def unwrapped(text: str) -> list[tuple[int, str]]:
    """Each run of lines that continue one another, as its start and one line of text."""
    runs, start = [], 0
    for end in layout_ends(text):
        run = text[start:end]
        runs.append((end - len(run.lstrip()), re.sub(r"[^\S\n]*\n\s*", " ", run.strip())))
        start = end
    return runs


def read_text(data: bytes) -> Document:
    text, blocks, line, counted = _decoded(data), [], 1, 0
    for start, run in unwrapped(text):
        line, counted = line + text.count("\n", counted, start), start
        blocks.append(Block(run, line))
    return Document(blocks)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return parser.use(footnote_plugin).use(deflist_plugin)


def _front_matter(match: re.Match[str]) -> dict[str, Any] | None:
    """Its plain values. None if what looked like it is text between two rules."""
    try:
        source = match[2] or ""
        given = yaml.load(source, yaml.BaseLoader) if match[1] == "---" else tomllib.loads(source)
    except (yaml.YAMLError, tomllib.TOMLDecodeError):
        return {} if re.match(r"\w+\s*[:=]", source) else None
    if not isinstance(given or {}, dict):
        return None
    plain = {key: v for key, v in (given or {}).items() if not isinstance(v, list | dict)}
    return json.loads(json.dumps(plain, default=str))


def read_markdown(data: bytes) -> Document:
    text, fields, skipped = _decoded(data), dict[str, Any](), 0
    if (match := _FRONT_MATTER.match(text)) and (found := _front_matter(match)) is not None:
        fields, skipped = found, match[0].count("\n")
        # As for Jekyll, front matter makes a page a template. A tag leaves its quoted argument.
        text = _TEMPLATE_TAG.sub(
            lambda tag: (tag[1] or "") + "\n" * tag[0].count("\n"), text[match.end() :]
        )
    parser, notes = _parser(), dict[str, Any]()
    tokens = parser.parse(text, notes)
    for token in tokens:
        if token.map:
            line = str(token.map[0] + 1 + skipped)
            token.attrSet(LINE, line)
            if token.type == "html_block":
                token.content = re.sub(r"^\s*<\w+", rf'\g<0> {LINE}="{line}"', token.content)
    markup = parser.renderer.render(tokens, parser.options, notes)
    # The renderer puts a code block's attributes on the inner element.
    markup = re.sub(rf'<pre>(<code[^>]*?({LINE}="\d+"))', r"<pre \2>\1", markup)
    return Document(blocks_of(markup), str(fields.pop("title", "")), "line", fields)
