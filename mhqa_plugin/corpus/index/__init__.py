"""The index of a corpus: searching it, updating it, and keeping it in the cache."""
