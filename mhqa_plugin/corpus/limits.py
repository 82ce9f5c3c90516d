"""Limits on one record. The largest real ones (MedHop) have 0.1 M characters and 64 documents."""

MAX_RECORD_CHARACTERS = 8_000_000
# A parquet file may unpack to so many times its size or, by repeating texts, to so many bytes.
MAX_PARQUET_RATIO = 1_000
MAX_PARQUET_BYTES = 200_000_000
MAX_NESTING = 32
MAX_PARAGRAPHS = 10_000
MAX_QUESTION_CHARACTERS = 10_000
MAX_PARAGRAPH_CHARACTERS = 200_000
MAX_PARAGRAPH_SENTENCES = 20_000
MAX_CANDIDATES = 500
# A span model's graph has a cell for each pair of sentences. It leaves the least promising unread.
MAX_READ_SENTENCES = 2_000
# Candidate choice reads every document, and its graph has a cell for each pair of sentences.
MAX_CHOICE_CHARACTERS = 500_000
MAX_CHOICE_SENTENCES = 3_000
# Each thousand characters of candidates make the encoder read the documents about once more.
CANDIDATE_CHARACTERS_PER_PASS = 1_000
