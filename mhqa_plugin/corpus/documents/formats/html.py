"""HTML, without what the page itself marks as navigation.

Libraries that guess an article's main text drop whole sections of manuals, so none is used.
"""

import re
from typing import Any

from bs4 import UnicodeDammit

from mhqa_plugin.corpus.documents.blocks import Document
from mhqa_plugin.corpus.documents.markup import Node, blocks_of, drop_unseen, parsed
from mhqa_plugin.corpus.documents.markup.inline import CHECKED, UNCHECKED
from mhqa_plugin.corpus.documents.source import Source, as_windows

_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar"}
_CLASSES = {"nav", "navbar", "navbox", "sidebar", "breadcrumb", "breadcrumbs", "toc", "noprint"}
# The marks that MediaWiki, Sphinx and MkDocs put beside headings, and MediaWiki's menus.
_CLASSES |= {"mw-editsection", "headerlink", "vector-dropdown"}
# The numbers beside code, and KaTeX's second copy of a formula.
_CLASSES |= {"linenos", "katex-html"}
# Confluence's path and table of contents, and Word's comments.
_CLASSES |= {"toc-macro", "msocomanchor", "msocomtxt"}
_IDS = {"breadcrumb-section"}
# In these, a header or a footer is their own, and not the page's.
_SECTIONS = ("main", "article", "section", "blockquote", "figure", "details")
# Google Docs links a comment and its mark to each other.
_COMMENT_LINK = re.compile(r"#cmnt(_ref)?\d+")


def _has(element: Node, *tags: str) -> bool:
    return any(inner.tag in tags for inner in element.iter())


def _is_marked(element: Node) -> bool:
    if any("sidebar-title" in child.get("class", "") for child in element[:1]):
        return False  # Sphinx's, which is a box of text.
    has_class = not _CLASSES.isdisjoint(element.classes)
    return has_class or element.get("role") in _ROLES or element.get("id") in _IDS


def _is_comment(element: Node) -> bool:
    link = element.find("p/a") if element.tag == "div" else element
    found = _COMMENT_LINK.fullmatch(link.get("href", "")) if link is not None else None
    return bool(found and (found[1] or link is element))


def _drop_navigation(element: Any, is_in_section: bool = False) -> None:
    tag = element.tag
    is_margin = tag == "footer" or (tag == "header" and not _has(element, "h1"))
    is_menu = (
        tag not in ("html", "body") and _is_marked(element) and not _has(element, "main", "h1")
    )
    if tag == "nav" or is_menu or (is_margin and not is_in_section) or _is_comment(element):
        element.empty()
    for child in element:
        _drop_navigation(child, is_in_section or tag in _SECTIONS)


def _show_tasks(root: Node) -> None:
    """Confluence draws their boxes with its style sheet."""
    for tasks in root.iter("ul"):
        for task in tasks if "inline-task-list" in tasks.get("class", "") else ():
            box = CHECKED if "checked" in task.get("class", "").split() else UNCHECKED
            task.set("data-marker", f"- {box}")


def read(source: Source) -> Document:
    text = UnicodeDammit(source.data, is_html=True, user_encodings=["utf-8"]).unicode_markup
    root = parsed(re.sub(r"\r\n?", "\n", as_windows(text or "")))
    title = " ".join((root.findtext(".//head/title") or "").split())
    drop_unseen(root)
    _drop_navigation(root)
    _show_tasks(root)
    mains: list[Any] = [e for e in root.iter() if "main" in (e.tag, e.get("role"))]
    return Document(blocks_of(mains[0] if len(mains) == 1 else root), title)
