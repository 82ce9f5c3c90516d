"""Asks a corpus, and gives the answers as Python objects."""
