"""HTML's tree, into which most formats are turned, and the blocks that a reader sees in it."""

from mhqa_plugin.corpus.documents.markup.layout import blocks_of
from mhqa_plugin.corpus.documents.markup.styles import drop_unseen
from mhqa_plugin.corpus.documents.markup.tree import Node, line_mark, node, parsed
