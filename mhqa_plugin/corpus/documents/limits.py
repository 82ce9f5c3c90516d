"""Limits on one file. docs/documents.md states them."""

MAX_DOCUMENT_BYTES = 100 * 10**6
# A tree takes some fifty times the memory of its markup.
MAX_MARKUP_BYTES = 20 * 10**6
MAX_WORD_XML_BYTES = 50 * 10**6
MAX_UNPACKED_BYTES = 200 * 10**6
MAX_PAGES = 10_000
# A file of passages is streamed, and may be of any size. Unpacked, it may pass the limit above
# only while it stays within this many times its own size.
MAX_PACKING_RATIO = 100
MAX_TITLE_CHARACTERS = 300
