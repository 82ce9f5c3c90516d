"""Runs an encoder in ONNX Runtime, for prediction on a CPU."""
