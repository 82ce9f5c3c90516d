"""WikiHop and MedHop, original or masked."""

from mhqa_plugin.corpus import fields, limits
from mhqa_plugin.errors import RecordError
from mhqa_plugin.records.labels import answers_of
from mhqa_plugin.records.layouts import PARAGRAPH_KEYS, question_text, required
from mhqa_plugin.records.matching import find_answer
from mhqa_plugin.records.paragraphs import parse_paragraphs
from mhqa_plugin.records.question import Labels, Question


def parse_wikihop(record: fields.Record, record_id: str) -> Question:
    text = question_text(record, "query", "question")
    warnings: list[str] = []
    documents = parse_paragraphs(required(record, "supports", *PARAGRAPH_KEYS), warnings.append)
    listed = fields.as_list(record.get("candidates") or [], '"candidates"', limits.MAX_CANDIDATES)
    candidates = tuple(dict.fromkeys(fields.as_label(item, "A candidate") for item in listed))
    if not candidates:
        raise RecordError('"candidates" is missing or empty. This reader chooses among them.')
    for candidate in candidates:
        fields.check_length(candidate, "A candidate", limits.MAX_QUESTION_CHARACTERS)
    # Markers count for about ten characters a candidate.
    passes = 1 + sum(len(item) + 10 for item in candidates) // limits.CANDIDATE_CHARACTERS_PER_PASS
    size, limit = sum(len(d.text) for d in documents), limits.MAX_CHOICE_CHARACTERS // passes
    if size > limit:
        raise RecordError(
            f"Its documents have {size:,} characters; with these candidates the limit is {limit:,}."
        )
    labels = None
    if answers := answers_of(record):
        labels = Labels((_candidate_for(answers[0], candidates),))
    return Question(
        record_id, text, documents, "wikihop", candidates, labels, None, tuple(warnings)
    )


def _candidate_for(answer: str, candidates: tuple[str, ...]) -> str:
    if answer in candidates:
        return answer
    alike = [item for item in candidates if item.casefold().split() == answer.casefold().split()]
    if len(alike) != 1:
        raise RecordError(f"The answer {answer[:80]!r} is not one of the candidates.")
    return alike[0]


def subject_of(query: str) -> str:
    """A query is a relation and then its subject: `place_of_birth ada lovelace`."""
    return query.split(maxsplit=1)[-1]


def as_question(question: Question) -> str:
    """The query in words, its subject spelled as in the documents. A question stays as it is."""
    relation, *rest = question.text.split(maxsplit=1)
    if not rest or question.text.rstrip().endswith("?"):
        return question.text
    subject, parts = rest[0].strip(), relation.split("_")
    matches = (match[0] for p in question.paragraphs for match in find_answer(subject, p.text))
    subject = next(matches, subject.title())
    if parts[0].endswith("ed") or parts[-1] in ("of", "by", "in", "on", "at", "to"):
        return f"What is {subject} {' '.join(parts)}?"
    return f"What is the {' '.join(parts)} of {subject}?"
