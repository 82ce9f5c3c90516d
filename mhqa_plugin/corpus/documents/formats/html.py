"""HTML, without what the page itself marks as navigation.

Libraries that guess an article's main text drop whole sections of manuals, so none is used.
"""

import re

from bs4 import UnicodeDammit

from mhqa_plugin.corpus.documents.markup import LINE, blocks_of, parsed
from mhqa_plugin.corpus.documents.passage import Document

_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar"}
_CLASSES = {"nav", "navbar", "navbox", "sidebar", "breadcrumb", "breadcrumbs", "toc", "noprint"}
# The marks that MediaWiki, Sphinx and MkDocs put beside headings, and MediaWiki's menus.
_CLASSES |= {"mw-editsection", "headerlink", "vector-dropdown"}
_FURNITURE = (
    "//nav | //svg | //noscript | //template | //select"
    " | //footer[not(ancestor::main or ancestor::article)]"
    " | //header[not(ancestor::main or ancestor::article or .//h1)]"
)
# libxml2 counts no further.
_LAST_LINE = 65535


def read_html(data: bytes) -> Document:
    text = UnicodeDammit(data, is_html=True, user_encodings=["utf-8"]).unicode_markup or ""
    root = parsed(re.sub(r"\r\n?", "\n", text))
    title = " ".join("".join(root.xpath("(//title[not(ancestor::svg)])[1]//text()")).split())
    unwanted = root.xpath(_FURNITURE)
    for element in root.iter("*"):
        element.set(LINE, str(element.sourceline if element.sourceline < _LAST_LINE else 0))
        is_marked = element.get("role") in _ROLES or not _CLASSES.isdisjoint(element.classes)
        if is_marked and element.tag not in ("html", "body") and not element.xpath(".//main|.//h1"):
            unwanted.append(element)
    for element in dict.fromkeys(unwanted):
        element.drop_tree()
    mains = root.xpath("//main | //*[@role='main']")
    return Document(blocks_of(mains[0] if len(mains) == 1 else root), title)
