"""From a span of tokens to the characters of the text as given."""

import re
import unicodedata
from typing import NamedTuple

from mhqa_plugin.corpus.text import unbroken
from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.prediction import Span
from mhqa_plugin.records.matching import find_answer

# Scripts from Thai onwards may have no spaces, so that a run of letters is no word.
_SPACED_BELOW = "\u0e00"
_SIGN = re.compile(r"(?<![^\s(\[=:$£€])[-−+]?[$£€]?\.?\Z")
_YEAR_AND_FOOTNOTE = re.compile(r"(?:1\d|20)\d\d\.\d{1,3} +[A-Z][a-z]")
_ASCII_RUN = re.compile(r"[\w!#-'*+./:;=?@~-]+", re.ASCII)
_OUTER_MARKS = ".;:!?'*"


class AnswerText(NamedTuple):
    text: str
    span: Span
    # Whether `span` counts in the paragraph's title, and not in its text.
    in_title: bool


def _is_letter(letter: str) -> bool:
    is_spaced = letter < _SPACED_BELOW or "\u1e00" <= letter <= "\u1fff" or "ﬀ" <= letter <= "ﬆ"
    return is_spaced and (letter.isalnum() or unicodedata.category(letter).startswith("M"))


def _is_inside_word(text: str, place: int) -> bool:
    if not 0 < place < len(text):
        return False
    is_footnote = _YEAR_AND_FOOTNOTE.match(text, max(place - 4, 0))
    in_number = not is_footnote and re.search(r"\d[.,]\d", text[max(place - 2, 0) : place + 2])
    return bool(in_number) or (_is_letter(text[place - 1]) and _is_letter(text[place]))


def whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Widens a range to the ends of its words and numbers, and to a number's minus sign."""
    whole, origins = unbroken(text)
    inside = [place for place, origin in enumerate(origins) if start <= origin < end]
    if not inside:
        return start, end
    first, stop = inside[0], inside[-1] + 1
    while _is_inside_word(whole, first):
        first -= 1
    while _is_inside_word(whole, stop):
        stop += 1
    sign = _SIGN.search(whole[max(first - 4, 0) : first]) if whole[first].isdigit() else None
    if sign and sign[0].startswith(("-", "−")):
        first -= len(sign[0])
    return origins[first], origins[stop - 1] + 1


def answer_text(reading: Reading, first: int, last: int, max_tokens: int) -> AnswerText:
    """`first` and `last` are positions in the sequence, within one title or one paragraph."""
    sequence = reading.passage
    node = sequence.token_to_node[first]
    index = sequence.nodes[node].paragraph
    paragraph = reading.question.paragraphs[index]
    if first < sequence.first_tokens[node]:
        title, (pieces, base) = paragraph.title or "", sequence.titles[node]
        start, end = whole_words(title, pieces.starts[first - base], pieces.ends[last - base])
        # Where the first sentence says the same, programs that know only of the text can show it.
        opening = sequence.sentences[node]
        for match in find_answer(title[start:end], opening.text):
            if whole_words(opening.text, *match.span()) == match.span():
                offset = paragraph.sentence_spans[opening.number][0]
                return _cut(paragraph.text, index, offset + match.start(), offset + match.end())
        return _cut(title, index, start, end, in_title=True)
    start, _ = _word_of(reading, first, max_tokens)
    _, end = _word_of(reading, last, max_tokens)
    return _cut(paragraph.text, index, start, end)


def _word_of(reading: Reading, token: int, max_tokens: int) -> tuple[int, int]:
    """The range in its paragraph of the word that a token is part of."""
    node = reading.passage.token_to_node[token]
    sentence, number = reading.passage.sentences[node], token - reading.passage.first_tokens[node]
    pieces = sentence.pieces
    start, end = whole_words(sentence.text, pieces.starts[number], pieces.ends[number])
    # No span could cover a code or an address of more tokens than the limit, so a part means all.
    for run in _ASCII_RUN.finditer(sentence.text):
        left = run.end() - len(run[0].lstrip(_OUTER_MARKS))
        right = run.start() + len(run[0].rstrip(_OUTER_MARKS))
        if left <= start < right and len(range(*sentence.tokens_over(left, right))) > max_tokens:
            start, end = left, max(right, end)
    paragraph = reading.question.paragraphs[reading.passage.nodes[node].paragraph]
    offset = paragraph.sentence_spans[sentence.number][0]
    return offset + start, offset + end


def _cut(text: str, paragraph: int, start: int, end: int, in_title: bool = False) -> AnswerText:
    span: Span = {"paragraph": paragraph, "start": start, "end": end}
    return AnswerText(text[start:end], span, in_title)
