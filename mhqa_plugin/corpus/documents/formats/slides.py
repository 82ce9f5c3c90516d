"""PowerPoint's .pptx: each slide that is shown, and its notes."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import groupby
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from mhqa_plugin.corpus.documents.blocks import Block, Document
from mhqa_plugin.corpus.documents.formats.number_formats import shown
from mhqa_plugin.corpus.documents.formats.office import Package, attribute, parsed_xml
from mhqa_plugin.corpus.documents.markup import Node, blocks_of, node
from mhqa_plugin.corpus.documents.markup.layout import numeral
from mhqa_plugin.corpus.documents.reading_order import Box, in_reading_order
from mhqa_plugin.corpus.documents.source import Source

_BULLETED = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)
_TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)
_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def _runs(paragraph: Any, part: Any) -> Iterator[Node | str]:
    for run in paragraph.iter("{*}r", "{*}fld", "{*}br"):
        style = run.find("{*}rPr")
        text: Node | str = run.findtext("{*}t") or ""
        if run.tag.endswith("}br"):
            yield node("br")
        elif attribute(style, "strike") not in ("sngStrike", "dblStrike"):
            if (attribute(style, "baseline") or "0")[0] not in "0-":
                text = node("sup", text)
            if (link := attribute(run.find("{*}rPr/{*}hlinkClick"), "id")) in part.rels:
                text = node("a", text, href=part.rels[link].target_ref)
            yield node("b", text) if attribute(style, "b") in ("1", "true") else text


def _text(body: Any, part: Any, has_bullets: bool = False) -> Node:
    """PowerPoint has no lists, only paragraphs with a level and a bullet."""
    root, lists, counts = node("div"), list[tuple[int, Node]](), dict[int, int]()
    for paragraph in body.iter("{*}p"):
        content = node("p", *_runs(paragraph, part))
        if not content.content():
            continue
        level = int(attribute(paragraph.find("{*}pPr"), "lvl") or 0)
        kinds = {child.tag.rpartition("}")[2]: child for child in paragraph.findall("{*}pPr/*")}
        counted = kinds.get("buAutoNum")
        counts = {n: c for n, c in counts.items() if n < level + (counted is not None)}
        if "buNone" in kinds or not (
            has_bullets or kinds.keys() & {"buChar", "buAutoNum", "buBlip"}
        ):
            root.add(content)
            lists.clear()
            continue
        item = node("li", content)
        if counted is not None:
            counts[level] = counts.get(level, int(counted.get("startAt", 1)) - 1) + 1
            style = _NUMERALS.get(counted.get("type", "")[:7], "1")
            item.set("data-marker", f"{numeral(counts[level], style)}.")
        while lists and lists[-1][0] > level:
            lists.pop()
        if not lists or lists[-1][0] < level:
            (lists[-1][1][-1] if lists else root).append(opened := node("ul"))
            lists.append((level, opened))
        lists[-1][1].add(item)
    return root


def _table(table: Any, part: Any) -> Node:
    made = node("table")
    for number, row in enumerate(table.rows):
        made.add(cells := node("tr"))
        for cell in (cell for cell in row.cells if not cell.is_spanned):
            tag = "th" if number == 0 and table.first_row else "td"
            spans = {"colspan": str(cell.span_width), "rowspan": str(cell.span_height)}
            cells.add(node(tag, _text(cell.text_frame._txBody, part), line=None, **spans))
    return made


def _points(reference: Any) -> dict[int, str]:
    """The values that a chart keeps of some cells, as it shows them."""
    if reference is None:
        return {}
    code, points = reference.findtext(".//{*}formatCode"), dict[int, str]()
    for point in reference.iter("{*}pt"):
        text = point.findtext("{*}v") or ""
        if code:
            with suppress(ValueError):  # As for `#N/A`.
                text = shown(float(text), point.get("formatCode", code))
        points[int(point.get("idx"))] = text
    return points


def _categories(series: Any) -> dict[int, str]:
    """With those that they are grouped under, as in `2031 Q1`."""
    given = next(series.iterchildren("{*}cat", "{*}xVal"), None)
    levels = [] if given is None else given.findall(".//{*}lvl")
    names, *outer = map(_points, levels or [given])
    for groups in outer:
        group = ""
        for index in sorted(names):
            group = groups.get(index, group)
            names[index] = f"{group} {names[index]}"
    return names


def _chart(chart: Any) -> Iterator[Node]:
    """As a table, with a row for each category and a column for each series."""
    title = "".join(text.text or "" for text in chart.iterfind("{*}chart/{*}title//{*}t"))
    # In a scatter chart, each series may have categories of its own.
    for categories, run in groupby(chart.iter("{*}ser"), _categories):
        series = list(run)
        columns = [_points(next(s.iterchildren("{*}val", "{*}yVal"), None)) for s in series]
        names = ("".join(v.text or "" for v in s.iterfind("{*}tx//{*}v")) for s in series)
        header = node("tr", node("th"), *(node("th", name) for name in names))
        table = node("table", *[node("caption", title)] * bool(title), header)
        for index in categories or sorted(set().union(*columns)):
            values = (node("td", column.get(index, "")) for column in columns)
            table.add(node("tr", node("td", categories.get(index, "")), *values))
        yield table


def _unwrap_alternatives(slide: Any) -> None:
    """python-pptx passes over a shape that is stored in two forms, as one with an equation is."""
    for both in slide.element.findall(".//{*}spTree/{*}AlternateContent"):
        for shape in both.findall("{*}Choice/{*}sp"):
            both.addprevious(shape)


def _role(shape: Any) -> Any:
    return shape.placeholder_format.type if shape.is_placeholder else None


def _box(shape: Any) -> Box:
    """Its middle, since text seldom fills a shape, and shapes often overlap a little."""
    left, top, width, height = (n or 0 for n in (shape.left, shape.top, shape.width, shape.height))
    margin = min(width, height) / 10
    return Box(left + margin, top + margin, left + width - margin, top + height - margin)


def _shapes(shapes: list[Any], part: Any) -> Iterator[Node]:
    for shape in in_reading_order(shapes, _box):
        element, role = shape.element, _role(shape)
        own = element.find("*/{*}cNvPr")
        if attribute(own, "hidden") in ("1", "true") or role == PP_PLACEHOLDER.SLIDE_NUMBER:
            continue
        if isinstance(shape, GroupShape):
            yield from _shapes(list(shape.shapes), part)
        elif role in _TITLES:
            yield node("h1", *(run for p in element.iter("{*}p") for run in (*_runs(p, part), " ")))
        elif shape.has_text_frame:
            yield _text(element, part, has_bullets=role in _BULLETED)
        elif getattr(shape, "has_table", False):
            yield _table(shape.table, part)
        elif getattr(shape, "has_chart", False):
            yield from _chart(parsed_xml(shape.chart_part.blob))
        elif diagram := attribute(element.find(".//{*}relIds"), "dm"):  # SmartArt.
            data = part.related_part(diagram)
            yield _text(parsed_xml(data.blob), data, has_bullets=True)
        else:
            yield node("p", node("img", alt=attribute(own, "descr") or ""))


def _slide(slide: Any, size: tuple[int, int]) -> Iterator[Node]:
    def is_on_slide(shape: Any) -> bool:
        left, top, right, bottom = _box(shape)
        return right >= 0 and bottom >= 0 and left <= size[0] and top <= size[1]

    _unwrap_alternatives(slide)
    titles = [shape for shape in slide.shapes if _role(shape) in _TITLES]
    rest = [shape for shape in slide.shapes if _role(shape) not in _TITLES and is_on_slide(shape)]
    yield from _shapes(titles, slide.part)
    yield from _shapes(rest, slide.part)
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
        yield _text(notes.element, slide.notes_slide.part)


def read(source: Source) -> Document:
    Package(source.data).close()
    deck, blocks = pptx.Presentation(BytesIO(source.data)), list[Block]()
    size = (deck.slide_width or 10**12, deck.slide_height or 10**12)
    for number, slide in enumerate(deck.slides, 1):
        if slide.element.get("show") not in ("0", "false"):
            own = blocks_of(node("body", *_slide(slide, size)))
            blocks += [Block("", level=1)] * bool(own and not own[0].level)
            blocks += (block._replace(places=((0, number),)) for block in own)
    return Document(blocks, unit="slide")
