"""AsciiDoc's markup within a paragraph, as HTML."""

import re
from collections.abc import Mapping
from html import escape

from mhqa_plugin.corpus.documents.markup.inline import CHECKED, UNCHECKED, formula

ATTRIBUTES = {"nbsp": " ", "sp": " ", "empty": "", "zwsp": "", "plus": "+", "vbar": "|", "amp": "&"}
ATTRIBUTES |= {"lt": "<", "gt": ">", "deg": "°", "startsb": "[", "endsb": "]", "cpp": "C++"}
_LONGEST_VALUE, _MOST_VALUES = 300, 2000
_INSIDE = r"\S(?:.{0,300}?\S)??"
_SYNTAX = (
    r"\\(?P<escaped>[*_`#^~+{<\[])",
    r"`\+(?P<literal>.{1,300}?)\+`",
    rf"(?<![\w+])(?P<plus>\+{{1,3}}+)(?P<passed>{_INSIDE})(?P=plus)(?!\w)",
    r"(?P<tick>``?)(?P<code>[^`]{1,1000})(?P=tick)",
    r"<<(?P<anchor>[\w#./:-][^<>,\n]{0,200})(?:, *(?P<words>[^<>]{0,300}))?>>",
    r"\[\[[\w:.-]{1,200}(?:,[^\]\n]{0,200})?\]\]|\(\(\([^()\n]{0,200}\)\)\)",
    r"\b(?P<macro>https?|mailto|link|xref|image|icon|kbd|btn|menu|footnote|pass|stem|latexmath"
    r"|anchor|indexterm):(?P<target>[^\s\[]{0,500})\[(?P<text>[^\]]{0,1000})\]",
    r"\bhttps?://[^\s\[<]{1,500}",
    rf"(?:\[(?P<role>[\w. -]{{1,100}})\])?(?:(?P<double>\*\*|__|##)(?P<within>{_INSIDE})(?P=double)"
    rf"|(?<![\w;:}}])(?P<mark>[*_#])(?P<marked>{_INSIDE})(?P=mark)(?!\w))",
    r"\^(?P<raised>[^\s^]{1,50})\^|~(?P<lowered>[^\s~]{1,50})~",
    r"(?P<hard_break> \+$)",
    r"\A\[(?P<box>[ x*])\](?= )",
)
_MARKUP = re.compile("|".join(_SYNTAX), re.DOTALL | re.MULTILINE)


def substituted(text: str, attributes: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        return attributes.get(match[1].lower(), match[0])[:_LONGEST_VALUE]

    return re.sub(r"(?<!\\)\{([\w-]+)\}", value, text, count=_MOST_VALUES)


def _macro(name: str, target: str, text: str) -> str:
    words = re.sub(r"(?s), *(?:window|role|width|height|link|id)=.*", "", text).strip('"^')
    if name in ("http", "https", "mailto", "link", "xref"):
        address = target if name in ("link", "xref") else f"{name}:{target}"
        return f'<a href="{escape(address)}">{inline(words) or escape(address)}</a>'
    if name == "image":
        alt = words.partition(",")[0]
        return f'<img alt="{escape("" if "=" in alt else alt)}">'
    if name == "footnote":
        return f" ({inline(text)})" if text else ""
    shown = {"menu": f"{target} > {text}", "icon": target, "anchor": "", "indexterm": ""}
    return escape(formula(text) if name in ("stem", "latexmath") else shown.get(name, text))


def _html(match: re.Match[str]) -> str:
    found = match.groupdict()
    if plain := found["escaped"] or found["literal"] or found["passed"] or found["code"]:
        return escape(plain)
    if anchor := found["anchor"]:
        words = inline(found["words"] or "") or escape(re.sub("[-_]", " ", anchor).strip())
        address = anchor if "#" in anchor else f"#{anchor}"
        return f'<a href="{escape(address)}">{words}</a>'
    if found["macro"]:
        return _macro(found["macro"], found["target"], found["text"])
    if mark := found["double"] or found["mark"]:
        tag = "s" if "line-through" in (found["role"] or "") else "b" if "*" in mark else "span"
        return f"<{tag}>{inline(found['within'] or found['marked'])}</{tag}>"
    if found["raised"]:
        return f"<sup>{escape(found['raised'])}</sup>"
    if found["box"]:
        return UNCHECKED if found["box"] == " " else CHECKED
    address = match[0] if match[0].startswith("http") else ""
    return "<br>" if found["hard_break"] else escape(found["lowered"] or address)


def inline(text: str) -> str:
    """Each line break of `text` stays one."""
    parts, end = [], 0
    for match in _MARKUP.finditer(text):
        markup = _html(match)
        lost = "\n" * (match[0].count("\n") - markup.count("\n"))
        parts += [escape(text[end : match.start()]), markup, lost]
        end = match.end()
    return "".join(parts) + escape(text[end:])
