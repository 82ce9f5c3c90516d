"""A page's words, with their places, as PDFium gives their characters."""

import math
import re
import unicodedata
from collections.abc import Iterator
from ctypes import byref, c_double, c_int, c_uint, c_void_p, cast, create_string_buffer
from dataclasses import dataclass
from typing import Any, NamedTuple

from pypdfium2 import raw

from mhqa_plugin.corpus.documents.markup.inline import CHECKED, UNCHECKED

# Around raised characters, until the page tells a power from a footnote's mark.
RAISED, LEVEL = "\x01", "\x03"
_ACCENTS = {a: unicodedata.normalize("NFKD", a)[-1] for a in "´˜¯˘˙¨˚˝¸˛"}
_ACCENTS |= {"`": "\u0300", "ˆ": "\u0302", "ˇ": "\u030c"}
# PDFium's hyphen at a line's end, ligatures, and the signs of Symbol and Wingdings.
_SIGNS = {"\x02": "-", "\ufffe": "-", "\xad": "-", "\uf0fe": CHECKED, "\uf0a8": UNCHECKED}
_SIGNS |= {"\uf0fc": "✓", **dict.fromkeys("\uf0b7\uf0a7\uf0d8\uf076", "•")}
_SIGNS |= {chr(n): unicodedata.normalize("NFKC", chr(n)) for n in range(0xFB00, 0xFB07)}
_BOLD = re.compile(r"bold|black|heavy|demi|-medi$|cmbx|sfbx", re.IGNORECASE)
_FIXED = re.compile(r"mono(?!type)|cour|consol|menlo|cmtt|sftt|typewriter|code", re.IGNORECASE)


class Style(NamedTuple):
    size: float
    # Quarter turns, against the clock. None for text on a slant.
    turns: int | None = 0
    is_bold: bool = False
    is_fixed: bool = False
    # Whether it is drawn so that it may not show: in white, or with no ink.
    is_faint: bool = False


@dataclass(slots=True)
class Word:
    """Its place is as the reader sees it with its text upright, and `base` grows downwards."""

    text: str
    left: float
    right: float
    base: float
    style: Style
    # Left, bottom, right and top in the page's own space.
    box: tuple[float, float, float, float]

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, self.base - 0.3 * self.style.size


def upright(x: float, y: float, turns: int | None) -> tuple[float, float]:
    return ((x, -y), (y, x), (-x, y), (-y, -x))[turns or 0]


def _style(page: Any, index: int, owner: Any) -> Style:
    matrix, name, flags = raw.FS_MATRIX(), create_string_buffer(128), c_int()
    raw.FPDFText_GetMatrix(page, index, matrix)
    raw.FPDFText_GetFontInfo(page, index, name, len(name), flags)
    colour = [c_uint(255 * (number == 3)) for number in range(4)]
    raw.FPDFText_GetFillColor(page, index, *colour)
    size, font = raw.FPDFText_GetFontSize(page, index), name.value.decode("latin-1")
    angle = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + 2 * (size < 0)
    has_no_ink = raw.FPDFTextObj_GetTextRenderMode(owner) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    return Style(
        round(abs(size) * math.hypot(matrix.c, matrix.d), 1),
        round(angle) % 4 if abs(angle - round(angle)) < 0.1 else None,
        bool(_BOLD.search(font)),
        bool(_FIXED.search(font)),
        has_no_ink or colour[3].value < 10 or min(part.value for part in colour[:3]) > 230,
    )


def _characters(page: Any) -> Iterator[Word | None]:
    """Each as a word of its own, and None for white space."""
    styles, box, x, y = dict[int | None, Style](), raw.FS_RECTF(), c_double(), c_double()
    references = byref(box), byref(x), byref(y)
    for index in range(raw.FPDFText_CountChars(page)):
        text = chr(min(raw.FPDFText_GetUnicode(page, index), 0x10FFFF))
        if (text := _SIGNS.get(text, text)).isspace() or text < " ":
            yield None
            continue
        owner = raw.FPDFText_GetTextObject(page, index)
        if (address := cast(owner, c_void_p).value) not in styles:
            styles[address] = _style(page, index, owner)
        style = styles[address]
        raw.FPDFText_GetLooseCharBox(page, index, references[0])
        raw.FPDFText_GetCharOrigin(page, index, *references[1:])
        left, base = upright(x.value, y.value, style.turns)
        edges = box.left, box.bottom, box.right, box.top
        right = (edges[2], edges[3], -edges[0], -edges[1])[style.turns or 0]
        yield Word(text, left, max(left, right), base, style, edges)


def _is_over(accent: Word, letter: Word) -> bool:
    is_near = abs(accent.base - letter.base) < letter.style.size
    is_pair = accent.text in _ACCENTS and letter.text[:1].isalpha() and is_near
    return is_pair and letter.left < accent.middle[0] < letter.right


def _with_accents(characters: list[Word | None]) -> list[Word | None]:
    """TeX draws an accent as a character of its own, and PDFium may put it some places away."""
    dropped = set()
    for number, accent in enumerate(characters):
        if accent is None or accent.text not in _ACCENTS:
            continue
        for place in sorted(range(max(number - 40, 0), number + 4), key=lambda n: abs(n - number)):
            letter = characters[place] if place < len(characters) else None
            if letter and _is_over(accent, letter):
                plain = letter.text.replace("ı", "i")
                letter.text = unicodedata.normalize("NFC", plain + _ACCENTS[accent.text])
                dropped.add(number)
                break
    return [character for number, character in enumerate(characters) if number not in dropped]


def _is_raised(small: Word, beside: Word) -> bool:
    size = beside.style.size
    return small.style.size < 0.9 * size and 0.15 * size < beside.base - small.base < 0.8 * size


def _extend(word: Word, character: Word) -> None:
    if character.style is word.style and character.base == word.base:
        word.text += character.text
    elif _is_raised(character, word):
        is_within = word.text.endswith(LEVEL)
        word.text = (word.text[:-1] if is_within else word.text + RAISED) + character.text + LEVEL
    elif _is_raised(word, character):
        word.text = f"{RAISED}{word.text}{LEVEL}{character.text}"
        word.base, word.style = character.base, character.style
    else:
        word.text += character.text
    word.left, word.right = min(word.left, character.left), max(word.right, character.right)
    own, new = word.box, character.box
    word.box = min(own[0], new[0]), min(own[1], new[1]), max(own[2], new[2]), max(own[3], new[3])


def characters_of(text_page: Any) -> list[Word | None]:
    return _with_accents(list(_characters(text_page.raw)))


def words_of(characters: list[Word | None]) -> list[Word]:
    """In the order in which they are drawn. PDFium also sees a space before a raised character."""
    words, is_spaced = list[Word](), True
    for character in characters:
        if character is None:
            is_spaced = True
            continue
        word = words[-1] if words else None
        if word and word.style.turns == character.style.turns:
            size = max(word.style.size, character.style.size)
            gap = max(character.left - word.right, word.left - character.right)
            is_level = word.style.turns is None or abs(word.base - character.base) < 0.7 * size
            is_shifted = word.base != character.base or not word.text.isascii()
            is_closing = word.text.endswith(LEVEL) and character.text in ").,;:"
            touches = is_shifted and gap < 0.1 * size
            if is_level and (touches or (gap < 0.8 * size and (is_closing or not is_spaced))):
                _extend(word, character)
                is_spaced = False
                continue
        words.append(character)
        is_spaced = False
    for word in words:
        if not word.text.isascii():  # PDFium gives UTF-16.
            word.text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return words
