"""`allennlp mhqa serve`: a page and a JSON API in front of a model and a corpus."""
