"""A prediction in a few lines of plain text."""

from mhqa_plugin.corpus.text import printable
from mhqa_plugin.prediction import PredictionLine
from mhqa_plugin.records import Question


def summary(question: Question, prediction: PredictionLine) -> str:
    gold = question.labels.answers if question.labels else ()
    note = f"confidence {prediction['confidence']:.2f}" + (f"; gold: {gold[0]}" if gold else "")
    answer, guess = prediction["answer"], prediction.get("best_guess")
    answer = answer or (f"Not found. Best guess: {guess}" if guess else "Not found.")
    lines = [f"Q: {question.text}", f"A: {answer}  ({note})"]
    for node in prediction["reasoning"]["nodes"]:
        if node["evidence"]:
            lines.append(f"   [{node['title']}, {node['sentence']}] {node['text'].strip()}")
    return printable("\n".join(lines)) + "\n"
