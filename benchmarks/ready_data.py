"""Writes the ready models' further training files, from public data sets in their own forms.

    python -m benchmarks.ready_data DATA OUT

DATA has `strategyqa_train`, `condaqa`, `doc2dial`, `tatqa` and `hotpot_train` as `.jsonl.gz`.
Contexts are cut down to what a question needs, since a CPU's time goes by the token. The
folders beside DATA, and the model-written records, give files of their questions for yes or no.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path
from random import Random
from typing import Any

from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.corpus.text import bare_title, stems_of
from mhqa_plugin.records import Paragraph, read_questions

Record = dict[str, Any]

_DEFINITION = re.compile(
    r"\b(?:is|was) an? (?:\d{4} )?(?P<origin>[A-Z][a-z]+(?:an|sh|ch|ese|ss|ek) )?"
    r"(?P<kind>(?:[a-z-]+ ){0,2}?[a-z]+)(?=[,.]| (?:and|of|from|in|that|who|which|with|\w+ed)\b)"
)
_BOTH = (
    "Are {a} and {b} both {kinds}?",
    "Were {a} and {b} both {kinds}?",
    "Are both {a} and {b} {kinds}?",
    "{a} and {b}, are they both {kinds}?",
    "Is {a} {a_kind}, like {b}?",
    "Are {a} and {b} both considered {kinds}?",
)
_SAME_ORIGIN = (
    "Are {a} and {b} from the same country?",
    "Do {a} and {b} have the same nationality?",
    "Were {a} and {b} of the same nationality?",
    "Are {a} and {b} both {origin}?",
    "Are both {a} and {b} {origin}?",
)


def _records(path: Path) -> Iterator[Record]:
    return file_values(str(path), str(path))


def _record(question: str, context: list[Any], answer: str | None, quotes: list[str]) -> Record:
    answers = [] if answer is None else [answer]
    return {"question": question, "context": context, "answers": answers, "evidence": quotes}


def strategyqa(path: Path) -> Iterator[Record]:
    for given in _records(path):
        facts = [fact.strip() for fact in given["facts"]]
        answer = "yes" if given["answer"] else "no"
        yield _record(given["question"], [{"text": " ".join(facts)}], answer, facts)


def condaqa(path: Path) -> Iterator[Record]:
    """The sentence with the negation, which is the one that was edited, and the one before it."""
    for given in _records(path):
        if given["label"] not in ("YES", "NO") or given["Passage is enough"] != "Passage is enough":
            continue
        sentences, original = (
            Paragraph(None, given["sentence1"]).sentences,
            given["original sentence"],
        )
        shared = [len(stems_of(sentence) & stems_of(original)) for sentence in sentences]
        place = shared.index(max(shared))
        text = "".join(sentences[max(place - 1, 0) : place + 1]).strip()
        yield _record(
            given["sentence2"], [{"text": text}], given["label"].lower(), [sentences[place]]
        )


def _untokenized(text: str) -> str:
    return re.sub(r" +(?=[,.:;?!)])| *\[ ?\d+ ?\]", "", text).strip()


def doc2dial(path: Path) -> Iterator[Record]:
    """Turns that are a whole question, with the lines around their answer."""
    for given in _records(path):
        turns, answers = given["question"].split("\t"), given["answers"]
        question, text, start = (
            turns[0].removeprefix("user:").strip(),
            given["context"],
            answers["answer_start"][0],
        )
        answer = _untokenized(answers["text"][0])
        asks = re.search(r"(?i)\b(?:what|how|why|when|where|who|which)\b", question)
        is_whole = len(stems_of(question) & stems_of(answer)) >= min(len(turns), 2)
        if not (asks and is_whole and answer.endswith(".") and answer[0].isupper()):
            continue
        first = text.rfind(". ", 0, max(start - 200, 0)) + 1
        stop = text.find(". ", start + len(answers["text"][0]) + 200) + 1 or len(text)
        title = re.split(r"[#|]", given["title"])[0].strip()
        if stop - first < 1200 and answer in (own := _untokenized(text[first:stop])):
            yield _record(question, [{"title": title, "text": own}], answer, [answer])


def tatqa(path: Path) -> Iterator[Record]:
    """A cell among its row's neighbours, written as a document's are, or a paragraph's span."""
    for given in _records(path):
        table = [[" ".join(cell.split()) for cell in row] for row in given["table"]["table"]]
        head = next((n for n, row in enumerate(table) if all(row[1:])), 0)
        rows = [
            "; ".join(
                [row[0], *(f"{a}: {b}" for a, b in zip(table[head][1:], row[1:], strict=True) if b)]
            )
            for row in table[head + 1 :]
            if row[0] and any(row[1:])
        ]
        for asked in given["questions"]:
            if asked["answer_type"] != "span" or asked["req_comparison"]:
                continue
            texts = (
                [p["text"] for p in given["paragraphs"]] if asked["answer_from"] == "text" else rows
            )
            answer = " ".join(asked["answer"][0].split())
            holders = [place for place, text in enumerate(texts) if answer in text]
            if len(holders) != 1:
                continue
            near = (
                texts[max(holders[0] - 1, 0) : holders[0] + 2]
                if texts is rows
                else [texts[holders[0]]]
            )
            if sum(map(len, near)) < 900:
                yield _record(
                    asked["question"], [{"text": text} for text in near], answer, [answer]
                )


def _plural(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun if noun.endswith("ies") else noun + ("es" if noun.endswith(("s", "ch")) else "s")


def _compared(
    first: Paragraph, second: Paragraph, random: Random
) -> Iterator[tuple[str, str, str]]:
    """Questions that the two opening sentences decide, each between its sort and its answer."""
    one, other = (_DEFINITION.search(paragraph.sentences[0]) for paragraph in (first, second))
    if not (one and other):
        return
    kind, (a, b) = (
        one["kind"],
        random.sample([bare_title(p.title or "") for p in (first, second)], 2),
    )
    kind = random.choice([kind, kind.split()[-1]])
    if not stems_of(kind) & stems_of(f"{a} {b}"):
        article = "an" if kind[0] in "aeiou" else "a"
        wording = random.choice(_BOTH).format(
            a=a, b=b, kinds=_plural(kind), a_kind=f"{article} {kind}"
        )
        if stems_of(kind) <= stems_of(second.sentences[0]):
            yield "kind", wording, "yes"
        elif not stems_of(kind) & stems_of(second.text):
            yield "kind", wording, "no"
    origins = {(match["origin"] or "").strip() for match in (one, other)}
    if all(origins) and not (len(origins) == 2 and "British" in origins):
        wording = random.choice(_SAME_ORIGIN).format(a=a, b=b, origin=one["origin"].strip())
        yield "origin", wording, "yes" if len(origins) == 1 else "no"


def both(path: Path) -> Iterator[Record]:
    """Two of a record's paragraphs, compared by their opening sentences.

    A record gives a yes and a no of the same sort, or neither, so that the wording is no hint.
    """
    random = Random(0)
    for question in read_questions(path):
        found = defaultdict(list)
        for pair in combinations([p for p in question.paragraphs if p.sentences], 2):
            names = {bare_title(paragraph.title or "") for paragraph in pair}
            for sort, text, answer in _compared(*pair, random) if len(names) == 2 else ():
                context = [[p.title, p.sentences[:1]] for p in pair]
                facts = [[p.title, 0] for p in pair]
                found[sort, answer].append(
                    {
                        "question": text,
                        "context": context,
                        "answer": answer,
                        "supporting_facts": facts,
                    }
                )
        for sort in ("kind", "origin"):
            if all(options := (found[sort, "yes"], found[sort, "no"])):
                yield from map(random.choice, options)


def _yes_or_no(path: Path) -> Iterator[Record]:
    return (given for given in _records(path) if given["answers"][:1] in (["yes"], ["no"]))


def deciding(written: Path) -> Iterator[Record]:
    """Questions for yes or no, each with only the sentences that decide it."""
    paths = sorted(path for path in written.glob("*.jsonl") if path.stem != "held_out")
    for question in (question for path in paths for question in read_questions(path)):
        if question.labels and question.labels.answers[:1] in (("yes",), ("no",)):
            sentences = [
                sentence.strip()
                for index, paragraph in enumerate(question.paragraphs)
                for number, sentence in enumerate(paragraph.sentences)
                if question.is_supporting(index, number)
            ]
            context = [{"text": " ".join(sentences)}]
            if sentences:
                yield _record(question.text, context, question.labels.answers[0], sentences)


def _write(path: Path, records: Iterable[Record]) -> None:
    lines = [json.dumps({"id": f"{path.stem} {n}"} | record) for n, record in enumerate(records)]
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    print(path.stem, len(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    sources = {
        strategyqa: "strategyqa_train",
        condaqa: "condaqa",
        doc2dial: "doc2dial",
        tatqa: "tatqa",
        both: "hotpot_train",
    }
    for convert, source in sources.items():
        _write(args.out / f"{convert.__name__}.jsonl", convert(args.data / f"{source}.jsonl.gz"))
    _write(args.out / "deciding.jsonl", deciding(Path(__file__).with_name("written")))
    for path in sorted(args.data.glob("../folders/train/*/questions.jsonl")):
        _write(args.out / f"{path.parent.name}_yes_no.jsonl", _yes_or_no(path))


if __name__ == "__main__":
    main()
