"""Text as models see it: plain white space, and words."""

import re
import unicodedata
from collections.abc import Iterable, Sequence, Set
from functools import lru_cache

_OTHER_SPACE = re.compile(r"[^\S ]")
# With combining accents, as text from macOS or a PDF may have them.
ACCENTS = r"\u0300-\u036f"
WORD = re.compile(rf"\w[\w{ACCENTS}]*")

# Invisible marks or a line's end inside a word. Other scripts use those marks to spell.
_LETTER = r"[0-9A-Za-z\u00c0-\u052f]"
_WRAP = r"[^\S\n\r]{0,4}(?:\r\n?|\n)[^\S\n\r]{0,40}"
_BREAK_IN_WORD = re.compile(
    rf"(?<={_LETTER})(?:[\u00ad\u200b-\u200d\u2060\ufeff\ufffe]+(?:{_WRAP})?(?={_LETTER})"
    rf"|(?<!\d)[-\u2010]{_WRAP}(?=[a-z\u00df-\u00ff]))"
    # The hyphen of `Jean-Paul` or `COVID-19` stays.
    rf"|(?<={_LETTER}[-\u2010]){_WRAP}(?={_LETTER})"
)
_MAY_BREAK = re.compile(r"[\n\r\u00ad\u200b-\u200d\u2060\ufeff\ufffe]")
_NO_WORD = "".join(letter if WORD.match(letter) else " " for letter in map(chr, range(128)))

STOP_WORDS = frozenset(
    """a about according after also although an and another any are as at be because been before
    being between born both but by can could did do does during each following for from had has
    have he her here him his how however i if in into is it its many more most much no not of on
    one only or other over she since so some such than that the their them then there these they
    this those though through to under until was we were what when where whether which while who
    whom whose why will with within would you s""".split()  # noqa: SIM905
)


def plain_spaces(text: str) -> str:
    """Turn every white-space character into a space, keeping all offsets.

    No model may tell U+00A0 from a space: in HotpotQA it occurs only in distractors.
    """
    return text if text.isprintable() else _OTHER_SPACE.sub(" ", text)


def printable(text: str) -> str:
    """Without the control characters by which a document could drive a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def whole_characters(text: str) -> str:
    """JSON can spell half of a surrogate pair, as when an emoji was cut. No encoding can."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def unbroken(text: str) -> tuple[str, Sequence[int]]:
    """Rejoins words that layout broke. Also gives each character's place in `text`."""
    may_break = not text.isprintable() and _MAY_BREAK.search(text)
    breaks = list(_BREAK_IN_WORD.finditer(text)) if may_break else []
    if not breaks:
        return text, range(len(text))
    dropped = {place for match in breaks for place in range(*match.span())}
    origins = [place for place in range(len(text)) if place not in dropped]
    return "".join(text[place] for place in origins), origins


def folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).casefold()


def words(text: str) -> list[str]:
    whole = folded(unbroken(text)[0])
    if whole.isascii():  # The same, at a third of the cost.
        return whole.translate(_NO_WORD).split()
    return WORD.findall(whole)


def content_words(text: str) -> set[str]:
    return set(words(text)) - STOP_WORDS


def stems(parts: Iterable[str], plurals: bool = False) -> list[str]:
    """Six letters are enough for `directed` to meet `director`; `plurals` lets `bands` meet `band`.

    Stored weights depend on both forms: the pair scorer's on the first, the cues' on the second.
    """
    if plurals:
        return [word.removesuffix("s")[:6] for word in parts if word not in STOP_WORDS]
    return [word[:6] for word in parts if word not in STOP_WORDS]


def stems_of(text: str) -> set[str]:
    return set(_stems_of(text))


# Pruning, the graph and the cues each ask for those of the same sentences.
@lru_cache(maxsize=512)
def _stems_of(text: str) -> list[str]:
    return stems(words(text), plurals=True)


def coverage(asked: Set[str], found: Set[str]) -> float:
    """The share of the words asked for that were found."""
    return len(asked & found) / max(len(asked), 1)


def bare_title(title: str) -> str:
    """`Mercury (planet)` is mentioned as `Mercury`."""
    head, bracket, tail = plain_spaces(title).rstrip().rpartition("(")
    return head.rstrip() if bracket and head.strip() and tail.endswith(")") else title
