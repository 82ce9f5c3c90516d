"""Tells an answer over a corpus as its hops."""

from mhqa_plugin.corpus.citation import Hop
from mhqa_plugin.corpus.text import words
from mhqa_plugin.prediction import DraftLine, Step
from mhqa_plugin.records import Question
from mhqa_plugin.records.retrieved import cited, cited_at


def _says(text: str, name: str) -> bool:
    return f" {' '.join(words(name))} " in f" {' '.join(words(text))} "


def _without_names(question: Question) -> str:
    """The question as it was searched for, before any bridge was known."""
    text = question.wording
    for passage in question.retrieved or ():
        for hop in passage["reached"].get("hops", ()):
            text = text.replace(f"{hop['answer']} ({hop['words']})", hop["words"], 1)
    return text


def _asked_again(question: Question, hops: list[Hop]) -> tuple[list[Step], str, set[int]]:
    """The steps, the question with their names put in, and the paragraphs that they cite."""
    steps, text, used, last = list[Step](), _without_names(question), set[int](), None
    passages = question.retrieved or ()
    indices = {(p["source"], p.get("number")): index for index, p in enumerate(passages)}
    for hop in hops:
        index = indices.get((hop["source"], hop["number"]))
        if index is None or hop["words"] not in text:
            break
        own = hop["words"].replace(last["answer"], last["words"] or "", 1) if last else hop["words"]
        last = Step(
            question=f"What is {hop['words']}?",
            answer=hop["answer"],
            evidence=[cited_at(passages[index], hop["start"])],
            words=own if own in question.text else None,
        )
        steps.append(last)
        text, used = text.replace(hop["words"], hop["answer"], 1), {*used, index}
    return steps, text, used


def steps_of(question: Question, line: DraftLine, paragraph: int | None) -> list[Step]:
    """`paragraph` has the answer. A step before the last is told only if it led to that one."""
    if question.retrieved is None or paragraph is None:
        return []
    places, route = line["supporting_sentences"], question.retrieved[paragraph]["reached"]
    hops = [hop for hop in route.get("hops", ()) if not _says(hop["answer"], line["answer"])]
    steps, text, used = _asked_again(question, hops)
    if not steps and route["by"] in ("name", "hyperlink"):
        leading = [
            (index, sentence)
            for index, sentence in places
            if index != paragraph
            and _says(question.paragraphs[index].sentences[sentence], route["words"])
        ]
        if leading and not _says(question.text, route["words"]):
            evidence, used = [cited(question, *leading[0])], {leading[0][0]}
            steps = [Step(question=text, answer=route["words"], evidence=evidence, words=None)]
    evidence = [cited(question, index, sentence) for index, sentence in places if index not in used]
    return [*steps, Step(question=text, answer=line["answer"], evidence=evidence, words=None)]
