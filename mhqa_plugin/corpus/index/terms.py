"""The terms and names that an index holds. To change what one means is to change its format."""

import html
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from mhqa_plugin.corpus.documents import Passage
from mhqa_plugin.corpus.text import STOP_WORDS, bare_title, unbroken

LONGEST_NAME = 9


def _words() -> TextAnalyzerBuilder:
    plain = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(80))
    return plain.filter(Filter.lowercase()).filter(Filter.ascii_fold())


_WORDS = _words().build()
ANALYZER = (
    _words().filter(Filter.custom_stopword(sorted(STOP_WORDS))).filter(Filter.stemmer("english"))
).build()

_LONGEST_TOKEN = 80
_SIGNED = re.compile(r"\b([A-Za-z])(\+\+|#(?![^\W\d]))")
_COMPOUND = re.compile(r"(?<!\w)[^\W\d_][^\W_]*(?:[-_\u2010][^\W_]+)+")
_DOTTED = re.compile(r"(?<![\d.])\d+(?:\.\d+)+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Names such as McDonald, plurals such as IDs, numbers such as 19th, and hashes.
_NO_IDENTIFIER = re.compile(
    r"(?:Ma?c|D[aeiu]|L[ae])[A-Z]|[A-Z]+s$|\d+(?:st|nd|rd|th|s)$|.*\d\D+\d|.*[^\0-\x7f]"
)
_ABBREVIATION = re.compile(r"\(([A-Z][A-Za-z&0-9]{0,7}[A-Z0-9])s?\)")
_QUOTED_TERM = re.compile(r"""["“]([^"“”\n]{2,60})["”](?:\)| (?:means|refers to|shall mean))""")
_OPENING = re.compile(
    r"""\s*(?:The )?["“]?([A-Z0-9À-ÞĀ-ž][^\n(,:;"”]{0,70}?)["”]?\s*"""
    r"(?:\(|,|:| [-–—] | (?:is|was|are|were|means|refers to|stands for) )"
)


def _normal(text: str) -> str:
    if text.isascii() and "-\n" not in text:
        return text
    return unicodedata.normalize("NFKC", unbroken(text)[0])


def _with_signs(text: str) -> str:
    """So that C, C++ and C# are three words."""
    if "++" not in text and "#" not in text:
        return text
    return _SIGNED.sub(
        lambda match: f"{match[1]}{'sharp' if match[2] == '#' else 'plusplus'} ", text
    )


@lru_cache(2**16)
def other_spellings(token: str) -> str:
    """`sign-off` is also `signoff`, `maxRetryCount` `max retry count`, and `v1.2.0` `1.2.0`.

    A number's dots are spelled `p`, so that it stays one term.
    """
    if len(token) > _LONGEST_TOKEN:
        return ""
    found = [re.sub("[-_\u2010]", "", compound) for compound in _COMPOUND.findall(token)]
    for number in _DOTTED.findall(token):
        parts = number.split(".")
        found += ("p".join(parts[:length]) for length in range(2, len(parts) + 1))
    for word in re.findall(r"[^\W_]+", token):
        if len(parts := _PART.findall(word)) > 1 and not _NO_IDENTIFIER.match(word):
            found += parts
    return " ".join(found)


def searchable(text: str) -> str:
    """What `ANALYZER` is given of a text: its words, and then their other spellings."""
    text = _with_signs(_normal(text))
    odd = (token for token in text.split() if not (token.isalpha() and token[1:].islower()))
    return " ".join([text, *filter(None, map(other_spellings, odd))])


@lru_cache(2**12)
def terms_of(text: str) -> tuple[str, ...]:
    """Stems, without stop words."""
    return tuple(ANALYZER.analyze(searchable(text)))


def own_terms(text: str) -> list[str]:
    """Those of its terms that are not other spellings."""
    return ANALYZER.analyze(_with_signs(_normal(text)))


def words_of(text: str) -> list[str]:
    return _WORDS.analyze(_with_signs(_normal(text)))


def context_of(passage: Passage, paths: Iterable[str], between: str = " ") -> str:
    """What a passage is found by besides its text: its file's path, its title and its headings."""
    above = list(filter(None, dict.fromkeys([passage.title, *passage.headings])))
    # A file of passages is only their container.
    paths = map(posixpath.dirname, paths) if passage.record else paths
    if parts := [part for path in paths for part in path.split("/") if part]:
        said = set(_WORDS.analyze(" ".join(above)))
        parts = [part for part in dict.fromkeys(parts) if not said.issuperset(_words_of_name(part))]
    return between.join([*parts, *above])


@lru_cache(2**10)
def _words_of_name(name: str) -> list[str]:
    return _WORDS.analyze(name)


def name_key(name: str) -> str:
    """Empty for what cannot serve as a name."""
    words = words_of(html.unescape(name))
    return "" if STOP_WORDS.issuperset(words) else " ".join(words[:LONGEST_NAME])


def abbreviations(text: str) -> Iterator[tuple[str, str]]:
    """Each `Long Name (LN)`, as its short and its long form (after Schwartz and Hearst, 2003)."""
    for match in _ABBREVIATION.finditer(text):
        letters = [letter for letter in match[1].lower() if letter.isalpha()]
        before = text[max(match.start() - 120, 0) : match.start()].split()[-2 * len(letters) :]
        for start in reversed(range(len(before) - 1)):
            long = " ".join(before[start:])
            rest = iter(long.lower())
            opens_alike = long[0].lower() == letters[0] and len(before) - start >= len(letters) - 2
            if opens_alike and all(letter in rest for letter in letters):
                yield match[1], long
                break


def names_of(passage: Passage) -> list[str]:
    """The keys by which a text may refer to a passage. Its own subject is first."""
    names = [form for subject in passage.subjects for form in (bare_title(subject), subject)]
    text = passage.text.replace("\u00a0", " ")
    if (passage.headings or not passage.title) and (opening := _OPENING.match(text)):
        words = opening[1].split()
        names.append(opening[1])
        if len(words) > 2 and all(word[0].isupper() for word in words):
            names.append(f"{words[0]} {words[-1]}")  # Middle names are seldom said.
    names += [form for pair in abbreviations(text) for form in pair]
    names += _QUOTED_TERM.findall(text)
    return [key for key in dict.fromkeys(map(name_key, dict.fromkeys(names))) if key]


def anchor_key(file_key: str, heading: str) -> str:
    """No name has this form. A heading and the fragment of a link to it give the same."""
    return f"{file_key}#{''.join(_WORDS.analyze(_normal(heading)))}"
