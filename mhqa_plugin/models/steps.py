"""Tells an answer over a corpus as its hops."""

from collections.abc import Sequence

from mhqa_plugin.corpus.citation import Hop, Retrieved
from mhqa_plugin.corpus.text import stems_of, words
from mhqa_plugin.graphs import Node
from mhqa_plugin.models.comparing import choice_in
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


def _bears(passage: Retrieved, name: str) -> bool:
    parts = passage["source"], passage["title"], passage["heading"], passage["text"]
    own = stems_of(name)
    return 2 * len(own & stems_of(" ".join(filter(None, parts)))) >= len(own)


def _joining_name(
    question: Question, line: DraftLine, paragraph: int, nodes: Sequence[Node]
) -> tuple[int, int, str] | None:
    """A sentence of the evidence, and a name in it that the answer's passage has too.

    It is the name by which the search came there, or else one that joins the two in the graph.
    """
    assert question.retrieved is not None
    route, places = question.retrieved[paragraph]["reached"], line["supporting_sentences"]
    title = question.paragraphs[paragraph].title or ""
    theirs = {key for node in nodes if node.paragraph == paragraph for key in node.entities}
    names = [route["words"]] if route["by"] in ("name", "hyperlink") else []
    mentions = (
        m
        for n in nodes
        if n.paragraph != paragraph and [n.paragraph, n.sentence] in places
        for m in n.mentions
    )
    shared = [m.text for m in mentions if m.key in theirs or _says(title, m.text)]
    for name in (*names, *sorted(shared, key=len, reverse=True)):
        is_new = not stems_of(name) <= stems_of(f"{question.text} {line['answer']}")
        for index, sentence in places if is_new else ():
            if index != paragraph and _says(question.paragraphs[index].sentences[sentence], name):
                return index, sentence, name
    return None


def steps_of(
    question: Question, line: DraftLine, paragraph: int | None, nodes: Sequence[Node] = ()
) -> list[Step]:
    """`paragraph` has the answer. A step before the last is told only if it led to that one."""
    if question.retrieved is None or paragraph is None:
        return []
    places, passage = line["supporting_sentences"], question.retrieved[paragraph]
    hops = passage["reached"].get("hops", [])
    hops = [hop for hop in hops if not _says(hop["answer"], line["answer"])]
    has_led = bool(hops) and _bears(passage, hops[-1]["answer"])
    steps, text, used = _asked_again(question, hops if has_led else [])
    # The two sides of a comparison may share a name, but neither leads to the other.
    may_join = not (steps or choice_in(question.text))
    if may_join and (joint := _joining_name(question, line, paragraph, nodes)):
        index, sentence, name = joint
        evidence, used = [cited(question, index, sentence)], {index}
        steps = [Step(question=text, answer=name, evidence=evidence, words=None)]
    own = (place for place in places if place[0] == paragraph or place[0] not in used)
    evidence = [cited(question, *place) for place in own]
    return [*steps, Step(question=text, answer=line["answer"], evidence=evidence, words=None)]
