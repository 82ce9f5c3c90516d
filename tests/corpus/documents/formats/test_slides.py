import pptx
from lxml import etree
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from tests.corpus.documents.files import saved, text_of, texts


def box(slide, text, left, top):
    shape = slide.shapes.add_textbox(Cm(left), Cm(top), Cm(8), Cm(2))
    shape.text = text
    return shape


def test_slides_are_cited_by_number_with_their_notes_and_without_hidden_ones(read):
    deck = pptx.Presentation()
    first, hidden, untitled = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 1, 6))
    first.shapes.title.text, first.placeholders[1].text = "Refit", "Hull\nPaint"
    first.placeholders[1].text_frame.paragraphs[1].level = 1
    first.notes_slide.notes_text_frame.text = "Ada pays."
    hidden.shapes.title.text = "No"
    hidden.element.set("show", "0")
    box(untitled, "Last.", 1, 1)
    found = [(p.citation("a")["slide"], p.headings, p.text) for p in read("a.pptx", saved(deck))]
    assert found == [(1, ["Refit"], "Refit\n\n- Hull\n  - Paint\n\nAda pays."), (3, [], "Last.")]


def test_shapes_are_read_by_where_they_stand(read):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    for text, left, top in [
        ("Four", 14, 4),
        ("One", 1, 2),
        ("Three", 14, 2),
        ("Two", 1, 4),
        ("No", 90, 2),
    ]:
        box(slide, text, left, top)
    box(slide, "No", 1, 6).text_frame.paragraphs[0].runs[0].font._element.set("strike", "sngStrike")
    box(slide, "No", 1, 6).element.find("*/{*}cNvPr").set("hidden", "1")
    assert text_of(read("a.pptx", saved(deck))).split() == ["One", "Two", "Three", "Four"]


def test_a_chart_is_read_as_its_table(read):
    deck, data = pptx.Presentation(), CategoryChartData(number_format="0%")
    data.categories = ["May", "June"]
    data.add_series("Berths let", [0.5, 0.75])
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, Cm(9), Cm(9), data)
    assert texts(read("a.pptx", saved(deck))) == ["May; Berths let: 50%", "June; Berths let: 75%"]


def test_charts_with_grouped_categories_missing_values_and_points(read):
    deck, grouped, points = pptx.Presentation(), CategoryChartData(), XyChartData()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for year in ("2030", "2031"):
        grouped.add_category(year).add_sub_category("May")
    grouped.add_series("Boats", (4, 5))
    chart = shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, Cm(5), Cm(5), grouped).chart
    chart._chartSpace.find(".//{*}val//{*}v").text = "#N/A"
    points.add_series("Depth").add_data_point(3, 7)
    shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, Cm(9), Cm(5), Cm(5), points)
    assert texts(read("a.pptx", saved(deck))) == [
        "2030 May; Boats: #N/A",
        "2031 May; Boats: 5",
        "3; Depth: 7",
    ]


def test_a_shape_that_is_stored_in_two_forms_is_read_once(read):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    space = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
    both = etree.SubElement(slide.element.find(".//{*}spTree"), f"{space}AlternateContent")
    for form in ("Choice", "Fallback"):
        etree.SubElement(both, space + form).append(box(slide, "Tides.", 1, 1).element)
    assert texts(read("a.pptx", saved(deck))) == ["Tides."]
