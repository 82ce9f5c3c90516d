"""Rules for markdown-it-py: the syntax of MkDocs, Docusaurus, MyST and Obsidian, and lines."""

import re
from collections.abc import Callable
from html import escape

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

from mhqa_plugin.corpus.documents.markup.inline import CHECKED, UNCHECKED

# A token that says, in its `meta`, on which line of its paragraph the text goes on.
LINE = "line"
_MOST_SIGNS = 10_000
_UNNAMED = ("tab", "tab-item", "tab-set", "admonition", "details", "dropdown", "div")
_INDENTED = re.compile(r'(?:!!!|\?\?\?\+?) *(\w[\w -]*)?(?:"(.*)")?|===[!+]* +"(.*)"')
_FENCE = re.compile(
    r"(?::{3,}|/{3,}) *(?:\{\.?([\w-]*)[^}]*\}|([\w.-]*))[ |\[]*([^{}\]]*)\]?(?:\{.*\})?"
)
_WIKI_LINK = re.compile(
    r"(!?)\[\[([^\s\[\]|][^\[\]|\n]{0,300}?)(?:\\?\|([^\[\]\n]{0,300}))?\]\](?![(\[])"
)
_ATTACHMENT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|bmp|mp[34]|webm|wav)$", re.IGNORECASE)
_ATTRIBUTE = r"""(?:[#.][\w:.-]+|[\w-]+=(?:"[^"\n]*"|'[^'\n]*'|[^\s}]+))"""
_ATTRIBUTES = re.compile(rf"\{{:? *{_ATTRIBUTE}(?: +{_ATTRIBUTE})* *\}}|\{{: *\w+ *\}}")
_ROLE = re.compile(r"\{[a-z][\w:-]*\}`([^`\n]+?)(?: *<([^`<>\n]+)>)?`")
_HIGHLIGHT = re.compile(r"==(?=[^\s=])([^\n=]{1,500})(?<=\S)==(?![\w=])")
_BLOCK_ID = re.compile(r"\^[A-Za-z0-9-]{4,40} *(?=\n|$)")
_TASK = re.compile(r"\[([ xX])\](?= )")
_CALLOUT = re.compile(r"\[!([\w-]+)\][+-]? *([^\n]*)")


def label(kind: str, title: str) -> str:
    """As Markdown: `**Warning: Retention**`."""
    kind = "" if kind in _UNNAMED else kind[:1].upper() + kind[1:]
    text = ": ".join(dict.fromkeys(filter(None, [kind, title.replace("**", "").strip(" *")])))
    return f"**{text}**" if text else ""


def _push_label(state: StateBlock, line: int, text: str) -> None:
    state.push("paragraph_open", "p", 1)
    token = state.push("inline", "", 0)
    token.content, token.map, token.children = text, [line, line + 1], []
    state.push("paragraph_close", "p", -1)


def _line(state: StateBlock, line: int) -> str:
    """Empty unless it may open a panel."""
    start = state.bMarks[line] + state.tShift[line]
    if not state.src.startswith(("!!!", "???", "===", ":::", "///"), start):
        return ""
    return "" if state.is_code_block(line) else state.src[start : state.eMarks[line]].rstrip()[:500]


def _indented_panel(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`!!! note "Title"` and `=== "Tab"`, with their content indented below."""
    line = _line(state, start)
    if not (line and (match := _INDENTED.fullmatch(line)) and match.lastindex):
        return False
    if not silent:
        kind = (match[1] or "").partition(" ")[0]
        _push_label(state, start, label(kind, match[2] or match[3] or ""))
        first, outer = state.skipEmptyLines(start + 1), state.blkIndent
        state.line = start + 1
        if first < end and state.sCount[first] > state.sCount[start]:
            state.blkIndent = min(state.sCount[first], state.sCount[start] + 4)
            state.md.block.tokenize(state, first, end)
            state.blkIndent = outer
    return True


def _fenced_panel(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Either line of `:::note Title` and `:::`. What lies between them is plain Markdown."""
    line = _line(state, start)
    if not (line and (match := _FENCE.fullmatch(line))):
        return False
    if not silent:
        _push_label(state, start, label(match[1] or match[2] or "", match[3].strip(' :"')))
        state.line = start + 1
    return True


def _push_link(state: StateInline, words: str, target: str) -> None:
    state.push("link_open", "a", 1).attrSet("href", target)
    state.push("text", "", 0).content = words
    state.push("link_close", "a", -1)


def _wiki_link(state: StateInline, match: re.Match[str]) -> None:
    page, _, part = match[2].partition("#")
    shown = " > ".join(filter(None, [page, "" if part.startswith("^") else part]))
    if not (match[1] and _ATTACHMENT.search(page)):
        _push_link(state, match[3] or shown, match[2])


def _role(state: StateInline, match: re.Match[str]) -> None:
    _push_link(state, match[1].lstrip("~"), match[2] or "")


def _push_markdown(state: StateInline, text: str) -> None:
    for token in state.md.inline.parse(text, state.md, state.env, []):
        state.push(token.type, token.tag, 0)
        state.tokens[-1] = token


def _callout(state: StateInline, match: re.Match[str]) -> None:
    _push_markdown(state, label(match[1].lower(), match[2]))
    state.push("html_inline", "", 0).content = "<br><br>"


def _task(state: StateInline, match: re.Match[str]) -> None:
    state.pending += UNCHECKED if match[1] == " " else CHECKED


def _is_anywhere(_: str) -> bool:
    return True


def _is_after_space(before: str) -> bool:
    return not before.strip()


def _is_first(before: str) -> bool:
    return not before


_Action = Callable[[StateInline, re.Match[str]], None]
# By the first character: the syntax, where it may stand, and what it gives.
_INLINE: dict[str, list[tuple[re.Pattern[str], Callable[[str], bool], _Action | None]]] = {
    "[": [
        (_WIKI_LINK, _is_anywhere, _wiki_link),
        (_CALLOUT, _is_first, _callout),
        (_TASK, _is_first, _task),
        (re.compile(r"\[(?:TOC|\[_TOC_\])\]$"), _is_first, None),
    ],
    "!": [(_WIKI_LINK, _is_anywhere, _wiki_link)],
    "{": [(_ATTRIBUTES, _is_anywhere, None), (_ROLE, _is_anywhere, _role)],
    "=": [(_HIGHLIGHT, lambda c: not c.isalnum(), lambda s, match: _push_markdown(s, match[1]))],
    "^": [(_BLOCK_ID, _is_after_space, None)],
}


def _extension(state: StateInline, silent: bool) -> bool:
    for pattern, may_stand, action in _INLINE.get(state.src[state.pos], ()):
        before = state.src[max(state.pos - 1, 0) : state.pos]
        if may_stand(before) and (match := pattern.match(state.src, state.pos, state.posMax)):
            if action and not silent:
                action(state, match)
            state.pos = match.end()
            return True
    return False


def _counting(rule: Callable[[StateInline, bool], bool]) -> Callable[[StateInline, bool], bool]:
    """For a rule whose tokens lack some of the line breaks that it takes."""

    def counted(state: StateInline, silent: bool) -> bool:
        start = state.pos
        if (
            (is_found := rule(state, silent))
            and not silent
            and "\n" in state.src[start : state.pos]
        ):
            state.push(LINE, "", 0).meta[LINE] = state.src.count("\n", 0, state.pos)
        return is_found

    return counted


def _plain_if_dense(state: StateCore) -> None:
    """Such a paragraph is a dump of data, and its brackets would take minutes to pair."""
    for token in state.tokens:
        if token.type == "inline" and sum(map(token.content.count, "[`<")) > _MOST_SIGNS:
            token.type, token.content = "html_block", f"<p>{escape(token.content)}</p>"


def dialects(parser: MarkdownIt) -> None:
    ends = {"alt": ["paragraph", "reference", "blockquote", "list"]}
    parser.block.ruler.before("table", "indented_panel", _indented_panel, ends)  # type: ignore[arg-type]
    parser.block.ruler.before("table", "fenced_panel", _fenced_panel, ends)  # type: ignore[arg-type]
    parser.core.ruler.before("inline", "plain_if_dense", _plain_if_dense)
    parser.inline.ruler.before("link", "extension", _extension)
    for name, rule in {
        "backticks": rules_inline.backtick,
        "link": rules_inline.link,
        "image": rules_inline.image,
        "html_inline": rules_inline.html_inline,
    }.items():
        parser.inline.ruler.at(name, _counting(rule))
