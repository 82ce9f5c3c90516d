"""From files as people keep them to passages that know where they came from. No torch."""

from mhqa_plugin.corpus.documents.formats import read_passages
from mhqa_plugin.corpus.documents.listing import Listing, list_files
from mhqa_plugin.corpus.documents.passage import Passage
from mhqa_plugin.corpus.documents.source import Folder, Source, Unreadable
