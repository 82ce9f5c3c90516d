"""`allennlp mhqa`, and our versions of `train`, `evaluate` and `predict`."""
