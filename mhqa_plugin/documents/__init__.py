"""From files as people keep them to passages that know where they came from. No torch."""

from mhqa_plugin.documents.formats import read_passages
from mhqa_plugin.documents.listing import Listing, list_files
from mhqa_plugin.documents.passage import Passage, Unreadable

__all__ = ["Listing", "Passage", "Unreadable", "list_files", "read_passages"]
