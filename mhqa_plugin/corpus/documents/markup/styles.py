"""Drops what a browser would not show, or would show as struck out."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from mhqa_plugin.corpus.documents.markup.tree import Node

_NEVER_SHOWN = frozenset(
    {
        *("head", "title", "script", "style", "template", "noscript", "iframe", "object", "canvas"),
        *("audio", "video", "datalist", "rp", "s", "del", "strike"),
    }
)
# The values by which each property hides. The last two are inherited, so a child may undo them.
_HIDING = {
    "display": re.compile("none"),
    "mso-hide": re.compile("all"),
    "text-decoration": re.compile(r".*line-through.*"),
    "visibility": re.compile("hidden|collapse"),
    "font-size": re.compile(r"0+(?:\.0+)?[a-z%]*"),
}
_INHERITED = ("visibility", "font-size")
_MAY_MATTER = re.compile(
    r"none|hide|line-through|hidden|collapse|size\s*:\s*0|super|font-weight|block", re.IGNORECASE
)
# We read as on a wide screen.
_OTHER_MEDIA = re.compile(r"print|speech|max-|<|orientation|prefers|\bnot\b", re.IGNORECASE)

# A property, its value, and whether it is important.
_Declaration = tuple[str, str, bool]


def _declarations(style: Any) -> Iterator[_Declaration]:
    import tinycss2

    for item in tinycss2.parse_blocks_contents(style):
        name = item.lower_name.removesuffix("-line") if item.type == "declaration" else ""
        if name in _HIDING or name in ("vertical-align", "font-weight"):
            value = tinycss2.serialize(part for part in item.value if part.type != "comment")
            yield name, value.strip().lower(), item.important


def _rules(sheet: Any) -> Iterator[Any]:
    import tinycss2

    for rule in tinycss2.parse_stylesheet(sheet):
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.lower_at_keyword in ("media", "layer", "supports"):
            is_ours = not _OTHER_MEDIA.search(tinycss2.serialize(rule.prelude))
            yield from _rules(rule.content) if is_ours and rule.content else ()


def _from_sheets(root: Node) -> dict[Node, list[_Declaration]]:
    """What the page's own style sheets say of each element, the weightiest last."""
    sheets = [
        s.text or "" for s in root.iter("style") if not _OTHER_MEDIA.search(s.get("media", ""))
    ]
    if not any(map(_MAY_MATTER.search, sheets)):
        return {}
    import cssselect2

    matcher = cssselect2.Matcher()
    for rule in (rule for sheet in sheets for rule in _rules(sheet)):
        if declarations := list(_declarations(rule.content)):
            with suppress(cssselect2.SelectorError):  # A browser, too, skips such a rule.
                for selector in cssselect2.compile_selector_list(rule.prelude):
                    if not selector.pseudo_element:
                        matcher.add_selector(selector, declarations)
    return {
        element.etree_element: [item for *_, declarations in matches for item in declarations]
        for element in cssselect2.ElementWrapper.from_html_root(root).iter_subtree()
        if (matches := matcher.match(element))
    }


def _values(element: Node, declarations: Iterable[_Declaration]) -> dict[str, str]:
    style = element.get("style")
    ranked = [*declarations, *(_declarations(style) if style else ())]
    return {name: value for name, value, _ in sorted(ranked, key=lambda ranked: ranked[2])}


def _hiding(element: Node, values: dict[str, str]) -> dict[str, bool]:
    """For each property that is set, whether it hides."""
    is_closed = element.tag == "dialog" and element.get("open") is None
    hides = {"display": is_closed or element.get("hidden", "until-found") != "until-found"}
    return hides | {n: bool(_HIDING[n].fullmatch(values[n])) for n in values if n in _HIDING}


def _tag_of_span(values: dict[str, str]) -> str:
    """Some programs, such as Google Docs, write all of these as a `<span>` with a style."""
    if values.get("display") == "block":
        return "div"
    if tag := {"super": "sup", "sub": "sub"}.get(values.get("vertical-align", "")):
        return tag
    return "b" if values.get("font-weight") in ("bold", "600", "700", "800", "900") else "span"


def drop_unseen(root: Node) -> None:
    """A tab or a folded panel stays, since a click shows it."""
    from_sheets = _from_sheets(root)
    opened = {name for e in root.iter() for name in e.get("aria-controls", "").split()}

    def visit(element: Node, inherited: set[str]) -> None:
        if element.tag in _NEVER_SHOWN:
            return element.drop()
        is_styled = element.attrib or element.tag == "dialog" or element in from_sheets
        # A page that hides its whole body shows it by script.
        if is_styled and element.tag not in ("html", "body"):
            values = _values(element, from_sheets.get(element, ()))
            hides = _hiding(element, values)
            if element.get("role") == "tabpanel" or element.get("id") in opened:
                hides["display"] = hides["visibility"] = False
            if any(value for name, value in hides.items() if name not in _INHERITED):
                return element.drop() if hides["display"] else element.empty()
            if element.tag == "span":
                element.tag = _tag_of_span(values)
            inherited = {name for name in _INHERITED if hides.get(name, name in inherited)}
        if inherited:
            element.text = None
            if "visibility" in inherited:
                element.attrib.pop("alt", None)
                element.attrib.pop("value", None)
        for child in element:
            visit(child, inherited)  # type: ignore[arg-type]
            if inherited:
                child.tail = None
        return None

    visit(root, set())
