"""What a page shows: its words, what is filled into its form, and its ruled lines."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from ctypes import POINTER, c_float, c_int, c_ushort, cast, create_string_buffer
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from pypdfium2 import PdfMatrix, PdfPage, raw

from mhqa_plugin.corpus.documents.formats.pdf.words import (
    Style,
    Word,
    characters_of,
    upright,
    words_of,
)
from mhqa_plugin.corpus.documents.markup.inline import CHECKED, UNCHECKED
from mhqa_plugin.corpus.documents.reading_order import Box

# In points. A filled rectangle up to this thick is a line.
_THIN = 3
# A page with more is a drawing, and the rest is not looked at.
_MOST_OBJECTS, _MOST_SEGMENTS, _MOST_RULES = 20_000, 2000, 3000
_DOT, _MOST_DOTS = 6, 200
_PIXELS = 1200
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD = 1 << 13
# Left, bottom, right and top in the page's own space.
_Edges = tuple[float, float, float, float]


class Page(NamedTuple):
    words: list[Word]
    # A form's values, which have no place in the order of drawing.
    entries: list[Word]
    # What is written across or sideways, such as a stamp.
    asides: list[Word]
    rules: list[Box]
    frame: Box
    is_scan: bool


def _upright_box(edges: _Edges, turns: int) -> Box:
    (a, b), (c, d) = upright(*edges[:2], turns), upright(*edges[2:], turns)
    return Box(min(a, c), min(b, d), max(a, c), max(b, d))


def _objects(
    parent: Any, matrix: PdfMatrix, depth: int = 0
) -> Iterator[tuple[Any, int, PdfMatrix]]:
    """Paths and pictures, each with its kind and the matrix from its own space to the page's."""
    count = raw.FPDFFormObj_CountObjects if depth else raw.FPDFPage_CountObjects
    for index in range(count(parent)):
        item = (raw.FPDFFormObj_GetObject if depth else raw.FPDFPage_GetObject)(parent, index)
        if (kind := raw.FPDFPageObj_GetType(item)) != raw.FPDF_PAGEOBJ_TEXT:
            raw.FPDFPageObj_GetMatrix(item, own := raw.FS_MATRIX())
            whole = PdfMatrix.from_raw(own).multiply(matrix)
            if kind == raw.FPDF_PAGEOBJ_FORM and depth < 10:
                yield from _objects(item, whole, depth + 1)
            else:
                yield item, kind, whole


def _outlines(path: Any, matrix: PdfMatrix) -> list[list[tuple[float, float]]]:
    outlines, x, y = list[list[tuple[float, float]]](), c_float(), c_float()
    for index in range(min(raw.FPDFPath_CountSegments(path), _MOST_SEGMENTS)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not outlines or raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
            outlines.append([])
        outlines[-1].append(matrix.on_point(x.value, y.value))
    return outlines


def _around(points: Any) -> _Edges:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _is_rule(edges: _Edges) -> bool:
    short, long = sorted((edges[2] - edges[0], edges[3] - edges[1]))
    return short <= _THIN < long


def _drawings(page: PdfPage) -> tuple[list[_Edges], list[_Edges], list[_Edges], bool]:
    """The ruled lines, the painted areas, the dots, and whether there is a picture."""
    rules, areas, has_picture = list[_Edges](), list[_Edges](), False
    dots: list[_Edges] = []
    for item, kind, matrix in islice(_objects(page.raw, PdfMatrix()), _MOST_OBJECTS):
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            areas.append(matrix.on_rect(0, 0, 1, 1))
            has_picture = True
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            raw.FPDFPath_GetDrawMode(item, fill := c_int(), stroke := c_int())
            for points in _outlines(item, matrix):
                left, bottom, right, top = edges = _around(points)
                if 1.5 < right - left < _DOT and abs((right - left) - (top - bottom)) < 0.5:
                    dots.append(edges)
                    continue
                if fill.value:
                    (rules if _is_rule(edges) else areas).append(edges)
                if stroke.value:
                    rules += filter(_is_rule, map(_around, pairwise(points)))
    return rules[:_MOST_RULES], areas[:_MOST_RULES], dots[:_MOST_DOTS], has_picture


def _string(function: Any, *arguments: Any) -> str:
    buffer = create_string_buffer(function(*arguments, None, 0))
    function(*arguments, cast(buffer, POINTER(c_ushort)), len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def _annotation_text(form: Any, annotation: Any, kind: int) -> str:
    if kind == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    field = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else None
    if field in _BOXES:
        return CHECKED if raw.FPDFAnnot_IsChecked(form, annotation) else UNCHECKED
    if field not in _TYPED or raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & _PASSWORD:
        return ""
    # An option's value may be a code, and its label is what shows.
    options = range(raw.FPDFAnnot_GetOptionCount(form, annotation))
    chosen = (n for n in options if raw.FPDFAnnot_IsOptionSelected(form, annotation, n))
    labels = [_string(raw.FPDFAnnot_GetOptionLabel, form, annotation, n) for n in chosen]
    return ", ".join(labels) or _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _annotations(page: PdfPage) -> tuple[list[tuple[str, _Edges]], list[_Edges]]:
    """The text that was filled or typed in, and the areas that were struck out."""
    texts, struck = [], []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if raw.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN:
            pass
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:
            for number in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, number, q := raw.FS_QUADPOINTSF())
                struck.append(_around([(q.x1, q.y1), (q.x2, q.y2), (q.x3, q.y3), (q.x4, q.y4)]))
        elif text := " ".join(_annotation_text(page.formenv, annotation, kind).split()):
            raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
            texts.append((text, _around([(box.left, box.bottom), (box.right, box.top)])))
        raw.FPDFPage_CloseAnnot(annotation)
    return texts, struck


def _inside(words: list[Word], areas: list[_Edges]) -> Any:
    """For each word, whether its middle lies in one of the areas."""
    boxes = np.array([word.box for word in words]).reshape(-1, 4)
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    found = np.zeros(len(words), bool)
    for left, bottom, right, top in areas:
        found |= (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
    return found


def _without_struck(
    characters: list[Word | None], rules: list[Box], turns: int
) -> list[Word | None]:
    """A line strikes out if it runs through the letters' middles, and ends where they do."""
    drawn = [c for c in characters if c and c.style.turns == turns]
    left, right, base, size = (
        np.array([(c.left, c.right, c.base, c.style.size) for c in drawn]).reshape(-1, 4).T
    )
    struck = set[int]()
    for rule in rules:
        height = (base - (rule.top + rule.bottom) / 2) / np.maximum(size, 1)
        x = (left + right) / 2
        (hit,) = np.nonzero((height > 0.15) & (height < 0.5) & (rule.left < x) & (x < rule.right))
        if len(hit) and rule.bottom - rule.top < _THIN:
            slack = max(left[hit].min() - rule.left, rule.right - right[hit].max())
            struck.update(id(drawn[number]) for number in hit if slack < size[hit[0]])
    return [character for character in characters if id(character) not in struck]


def _shown(page: PdfPage, words: list[Word], areas: list[_Edges]) -> list[Word]:
    """A word that is faint, or shares its place with paint, must leave a mark on the page.

    So the text layer of a scan stays, and white text and text under a black bar go. Other words
    are not tested, since a font that this machine lacks leaves no mark either.
    """
    doubted = _inside(words, areas) | np.array([word.style.is_faint for word in words], bool)
    if not doubted.any():
        return words
    page.set_rotation(0)
    left, _, _, top = page.get_bbox()
    scale = _PIXELS / max(*page.get_size(), 1)
    pixels = page.render(scale, grayscale=True, may_draw_forms=False).to_numpy()

    def leaves_mark(word: Word) -> bool:
        a, b, c, d = word.box
        across, down = min(c - a, d - b) / 8, (d - b) / 4
        rows = slice(max(int((top - d + down) * scale), 0), int((top - b - down) * scale) + 1)
        columns = slice(
            max(int((a + across - left) * scale), 0), int((c - across - left) * scale) + 1
        )
        patch = pixels[rows, columns]
        return not patch.size or np.ptp(patch) > 12

    marks = [
        not is_doubted or leaves_mark(word) for word, is_doubted in zip(words, doubted, strict=True)
    ]
    return [
        word
        for number, word in enumerate(words)
        # A comma or a dash may miss the patch, and a font for another script may be missing.
        if marks[number]
        or not (word.style.is_faint or any(c.isalnum() and c < "\u0590" for c in word.text))
    ]


def _with_bullets(words: list[Word], dots: list[Box]) -> list[Word]:
    """Browsers draw a list's bullets as shapes."""
    result: list[Word] = []
    for word in words:
        size = word.style.size
        opens_line = not result or abs(result[-1].base - word.base) > size / 2
        for dot in dots if opens_line else ():
            if 0 < word.left - dot.right < 1.5 * size and 0 < word.base - dot.top < 0.7 * size:
                result.append(replace(word, text="•", left=dot.left, right=dot.right))
                break
        result.append(word)
    return result


def _entry(text: str, edges: _Edges, turns: int, size: float) -> Word:
    box = _upright_box(edges, turns)
    base = min((box.top + box.bottom) / 2 + 0.3 * size, box.top + 1.6 * size)
    right = min(box.right, box.left + 0.5 * size * len(text))
    return Word(text, box.left, right, base, Style(size, turns), edges)


def read_page(page: PdfPage) -> Page:
    with closing(page.get_textpage()) as text_page:
        characters = characters_of(text_page)
    styles = Counter(c.style for c in characters if c and c.style.turns is not None)
    usual = Counter[int]()
    for style, count in styles.items():
        usual[style.turns or 0] += count
    turns = max(usual, key=usual.__getitem__, default=0)
    lines, areas, dots, has_picture = _drawings(page)
    rules = [_upright_box(edges, turns) for edges in lines]
    typed, struck = _annotations(page)
    words = words_of(_without_struck(characters, rules, turns) if rules else characters)
    is_kept = _inside(words, [page.get_bbox()]) & ~_inside(words, struck)
    words = _shown(page, [word for word, kept in zip(words, is_kept, strict=True) if kept], areas)
    words = _with_bullets(words, [_upright_box(edges, turns) for edges in dots])
    size = max(styles, key=styles.__getitem__, default=Style(10)).size
    return Page(
        [word for word in words if word.style.turns == turns],
        [_entry(text, edges, turns, size) for text, edges in typed],
        [word for word in words if word.style.turns != turns],
        rules,
        _upright_box(page.get_bbox(), turns),
        is_scan=has_picture and not words,
    )
