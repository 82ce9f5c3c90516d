"""A prediction in a few lines of plain text."""

from mhqa_plugin.corpus import Question
from mhqa_plugin.prediction import PredictionLine


def summary(question: Question, prediction: PredictionLine) -> str:
    gold = question.labels.answers if question.labels else ()
    note = f"confidence {prediction['confidence']:.2f}" + (f"; gold: {gold[0]}" if gold else "")
    lines = [f"Q: {question.text}", f"A: {prediction['answer']}  ({note})"]
    for node in prediction["reasoning"]["nodes"]:
        if node["evidence"]:
            lines.append(f"   [{node['title']}, {node['sentence']}] {node['text'].strip()}")
    return "\n".join(lines) + "\n"
