"""Plain text and Markdown."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from typing import Any

import yaml
from bs4 import UnicodeDammit
from markdown_it import MarkdownIt
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from mhqa_plugin.corpus.documents.markup import LINE, blocks_of, parsed
from mhqa_plugin.corpus.documents.passage import Block, Document, Unreadable, joined
from mhqa_plugin.corpus.sentences import layout_ends

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(.{0,20000}?\n)??\1[ \t]*(?:\n|$)", re.DOTALL)
_INLINE_TAG = re.compile(
    r"<!--|</?(?:a|abbr|b|br|code|del|div|em|font|i|img|ins|kbd|li|mark|ol|p|s|small|span|strong"
    r"|sub|sup|u|ul|wbr)[\s/>]",
    re.IGNORECASE,
)
# One that opens a line and is never closed would swallow the rest of the file.
_BLOCK_TAG = re.compile(r"^(?!\s*<(?:script|style|title|textarea)\b)|</", re.IGNORECASE)
_TEMPLATE_TAG = re.compile(
    r"(?P<code>```.*?```|`[^`\n]+`)|\{%-?\s*raw\s*-?%\}(?P<raw>.{0,5000}?)\{%-?\s*endraw\s*-?%\}"
    r"|\{%-?\s*comment\s*-?%\}.{0,5000}?\{%-?\s*endcomment\s*-?%\}"
    r"""|\{%-?\s*(?!include|if|elsif|assign|unless)\w+\s+"""
    r"""["'](?P<argument>[^"'\n]{0,300})["'][^%]{0,300}%\}"""
    r"|\{%[^%]{0,500}%\}|\{\{[^{}]{0,300}\}\}",
    re.DOTALL,
)


def _decoded(data: bytes) -> str:
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise Unreadable("it is not text in UTF-8, Windows-1252, or UTF-16 with its mark")
    return re.sub(r"\r\n?", "\n", text)


def unwrapped(text: str, places: Sequence[int]) -> Iterator[Block]:
    """A block for each run of lines that continue one another. `places` has one for each line."""
    start, number = 0, 0
    for end in layout_ends(text):
        lines = text[start:end].split("\n")
        yield joined(zip(map(str.strip, lines), places[number : number + len(lines)], strict=True))
        start, number = end, number + len(lines) - 1


def read_text(data: bytes) -> Document:
    text = _decoded(data)
    return Document(list(unwrapped(text, range(1, text.count("\n") + 2))))


def _untemplated(tag: re.Match[str]) -> str:
    """Code stays as it is. A tag leaves its quoted argument, and its line breaks."""
    kept = tag["code"] or tag["raw"] or tag["argument"] or ""
    return kept + "\n" * (tag[0].count("\n") - kept.count("\n"))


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


def _is_tag(text: str, paired: set[str]) -> bool:
    """In prose, `List<String>` and `<user>@<host>` are none."""
    name = re.sub(r"</?(\w*).*", r"\1", text, flags=re.DOTALL)
    return bool(_INLINE_TAG.match(text)) or name in paired


def read_markdown(data: bytes) -> Document:
    text, fields, skipped = _decoded(data), dict[str, Any](), 0
    if (match := _FRONT_MATTER.match(text)) and (found := _front_matter(match)) is not None:
        fields, skipped = found, match[0].count("\n")
        # As for Jekyll, front matter makes a page a template.
        text = _TEMPLATE_TAG.sub(_untemplated, text[match.end() :])
    parser, notes = _parser(), dict[str, Any]()
    tokens = parser.parse(text, notes)
    for token in tokens:
        paired = {*re.findall(r"<(\w+)", token.content)} & {*re.findall(r"</(\w+)>", token.content)}
        for child in token.children or ():
            if child.type == "html_inline" and not _is_tag(child.content, paired):
                child.type = "text"
        if token.type == "html_block" and not _BLOCK_TAG.search(token.content):
            token.content = f"<p>{escape(token.content)}</p>"
        if token.map:
            line = str(token.map[0] + 1 + skipped + (token.type == "fence"))
            token.attrSet(LINE, line)
            if token.type == "html_block":
                token.content = re.sub(r"^\s*<\w+", rf'\g<0> {LINE}="{line}"', token.content)
    markup = parser.renderer.render(tokens, parser.options, notes)
    # The renderer puts a code block's attributes on the inner element.
    markup = re.sub(rf'<pre>(<code[^>]*?({LINE}="\d+"))', r"<pre \2>\1", markup)
    return Document(blocks_of(parsed(markup)), str(fields.pop("title", "")), "line", fields)
