"""HTML, without what the page itself marks as navigation.

Libraries that guess an article's main text drop whole sections of manuals, so none is used.
"""

import re
from typing import Any

from bs4 import UnicodeDammit

from mhqa_plugin.corpus.documents.blocks import Document
from mhqa_plugin.corpus.documents.markup import Node, blocks_of, drop_unseen, parsed
from mhqa_plugin.corpus.documents.source import Source

_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar"}
_CLASSES = {"nav", "navbar", "navbox", "sidebar", "breadcrumb", "breadcrumbs", "toc", "noprint"}
# The marks that MediaWiki, Sphinx and MkDocs put beside headings, and MediaWiki's menus.
_CLASSES |= {"mw-editsection", "headerlink", "vector-dropdown"}
# The numbers beside code, and KaTeX's second copy of a formula.
_CLASSES |= {"linenos", "katex-html"}


def _has(element: Node, *tags: str) -> bool:
    return any(inner.tag in tags for inner in element.iter())


def _drop_navigation(element: Any, is_in_article: bool = False) -> None:
    tag = element.tag
    is_marked = element.get("role") in _ROLES or not _CLASSES.isdisjoint(element.classes)
    is_margin = tag == "footer" or (tag == "header" and not _has(element, "h1"))
    if (
        tag == "nav"
        or (is_margin and not is_in_article)
        or (is_marked and tag not in ("html", "body") and not _has(element, "main", "h1"))
    ):
        element.drop()
    for child in element:
        _drop_navigation(child, is_in_article or tag in ("main", "article"))


def read(source: Source) -> Document:
    text = UnicodeDammit(source.data, is_html=True, user_encodings=["utf-8"]).unicode_markup
    root = parsed(re.sub(r"\r\n?", "\n", text or ""))
    title = " ".join((root.findtext(".//head/title") or "").split())
    drop_unseen(root)
    _drop_navigation(root)
    mains: list[Any] = [e for e in root.iter() if "main" in (e.tag, e.get("role"))]
    return Document(blocks_of(mains[0] if len(mains) == 1 else root), title)
