"""Finds a labelled answer in a text that may spell it with other code points."""

import re
import unicodedata
from functools import lru_cache

from mhqa_plugin.corpus.text import plain_spaces, unbroken, words

_MARKS = str.maketrans(
    dict.fromkeys("‘’‚‛′ʼ´`", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")
)
_RUN = re.compile(r"[^\s!-/:-@\[-^`{-~]+")
_ANYTHING = re.compile(".*", re.DOTALL)


@lru_cache(maxsize=4096)
def _plain_letter(letter: str) -> str:
    return unicodedata.normalize("NFKD", letter.translate(_MARKS)).casefold()


def _plain(text: str) -> tuple[str, list[int]]:
    """The text in one spelling, and the place in `text` of each of its characters."""
    whole, origins = unbroken(text)
    letters = list(map(_plain_letter, plain_spaces(whole)))
    return "".join(letters), [at for at, part in zip(origins, letters, strict=True) for _ in part]


def same_spelling(title: str) -> str:
    """Equal for titles that differ only in how they are encoded. Case still tells them apart."""
    return " ".join(unicodedata.normalize("NFKC", title.translate(_MARKS)).split())


def find_answer(answer: str, text: str) -> list[re.Match[str]]:
    """Ignores case, spacing, Unicode forms, ligatures, broken words, and kinds of quote or dash."""
    spaced = plain_spaces(text)
    if (text + answer).isascii() and "-\n" not in (text + answer).replace("\r", "\n"):
        parts, small = answer.lower().split(), spaced.lower()
        if not all(map(small.__contains__, parts)):  # Compiling a pattern costs far more.
            return []
        pattern = " +".join(map(re.escape, parts))
        return list(re.finditer(pattern, spaced, re.IGNORECASE)) if pattern else []
    plain, origins = _plain(text)
    pattern = " +".join(map(re.escape, _plain(answer)[0].split()))
    if "\n" in text:  # A hyphen at a line's end may have been a true one.
        pattern = re.sub(r"(?<=\w)\\-(?=\w)", "(?:- *)?", pattern)
    spans = [
        (origins[match.start()], origins[match.end() - 1] + 1)
        for match in (re.finditer(pattern, plain) if pattern else ())
        # `Jose` is not in `José`.
        if not any(map(unicodedata.combining, plain[match.end() : match.end() + 1]))
    ]
    return [match for span in spans if (match := _ANYTHING.match(spaced, *span))]


def find_words(wanted: str, text: str) -> list[tuple[int, int]]:
    """Each range of `text` that has these words in a row, whatever marks stand between them."""
    own, found = words(wanted), []
    if not own or f" {' '.join(own)} " not in f" {' '.join(words(text))} ":
        return []
    whole, origins = unbroken(text)
    parts = [(word, run.span()) for run in _RUN.finditer(whole) for word in words(run[0])]
    spelled = [word for word, _ in parts]
    for first in range(len(parts) - len(own) + 1):
        if spelled[first : first + len(own)] == own:
            (start, _), (_, end) = parts[first][1], parts[first + len(own) - 1][1]
            found.append((origins[start], origins[end - 1] + 1))
    return found
