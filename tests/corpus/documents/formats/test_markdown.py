import pytest

from tests.corpus.documents import files
from tests.corpus.documents.files import FOLDER, assert_lines, passages_of, place_of, text_of


def test_markdown_keeps_headings_lines_links_and_fields():
    _, parental, _ = passages_of(FOLDER / "people" / "leave.md")
    assert parental.citation("leave.md") == {
        "title": "Leave",
        "source": "leave.md",
        "heading": "Parental leave",
        "line": 8,
        **dict.fromkeys(["page", "slide", "sheet", "row", "record"]),
        "copies": [],
        "text": "Parental leave\n\nParental leave lasts twenty weeks. Requests are approved by the "
        "Crew Care Team, usually within five days.",
        "fields": {"owner": "People Desk"},
    }
    assert parental.places == [(0, 8), (16, 10), (80, 11)]
    assert parental.links == [("Crew Care Team", "../teams.md#crew-care-team")]


@pytest.mark.parametrize(
    ("source", "title", "text"),
    [
        ('+++\ntitle = "Keel"\n+++\nIt is lead.', "Keel", "It is lead."),
        ("---\ntitle: Keel: a guide\n---\nIt is lead.", "Keel: a guide", "It is lead."),
        ("---\nIt is lead.\n\n---\n", "a page", "It is lead."),
        ('---\n---\nAsk {% room "yard" %}.{% comment %}No.{% endcomment %}', "a page", "Ask yard."),
        ("Write `{{ name }}` there.", "a page", "Write {{ name }} there."),
        (
            "Keel\n====\nIt is <b>lead</b>.<script>x()</script><!-- no -->",
            "Keel",
            "Keel\n\nIt is lead.",
        ),
        (
            "Put a <script> tag in List<String>.\n\nDone.",
            "a page",
            "Put a <script> tag in List<String>.\n\nDone.",
        ),
        (
            "---\n---\nUse `${{ key }}`{% raw %} or {{ a }}{% endraw %}.",
            "a page",
            "Use ${{ key }} or {{ a }}.",
        ),
        (
            "It is ~~20~~ 10<sup>6</sup> m.\n\n3. Go.\n4. Stop.",
            "a page",
            "It is 10^6 m.\n\n3. Go.\n4. Stop.",
        ),
        ("Oak.[^a]\n\n[^a]: Or ash.", "a page", "Oak. [1]\n\n1. Or ash."),
        ("```sh\nmake  all\nmake test\n```", "a page", "make  all\nmake test"),
    ],
)
def test_markdown(read, source, title, text):
    assert [(p.title, p.text, bool(p.places)) for p in read("a-page.md", source)] == [
        (title, text, True)
    ]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            '!!! tip "Oars"\n\n    Dry **them**\n    well.\n\nThen go.',
            "Tip: Oars|Dry them well.|Then go.",
        ),
        (
            '=== "Sail"\n\n    ??? note\n        Hoist it.\n\n=== "Row"\n    Pull.',
            "Sail|Note|Hoist it.|Row|Pull.",
        ),
        (":::warning[Ice]\nStay ashore.\n:::\n", "Warning: Ice|Stay ashore."),
        ("```{note}\n:class: wide\nSee {ref}`the *log* <log>`.\n```", "Note|See the *log*."),
        ("## Keel {#keel}\n\n[Buy](a){ .md-button } it.\n{: .note}", "Keel|Buy it."),
        ("> [!tip]- Knots\n> Tie ==two== of them. ^a1b2c3", "Tip: Knots|Tie two of them."),
        ("Ask [[Bosun]], [[a/b#Pay|the desk]].![[x.png]]", "Ask Bosun, the desk."),
        ("A %%not this%% B.\n\n%%\nNor\n\nthis\n%%\n\nC.", "A B.|C."),
        ("A. <!-- Not\n\nthis --> B.", "A.|B."),
        ("Use `%% x %%`, a==b==c, [[1]](u) and 2 ^ 8.", "Use %% x %%, a==b==c, [1] and 2 ^ 8."),
        ("```\n%% kept %%\n<!-- and\n\nthis -->\n```", "%% kept %%\n<!-- and|this -->"),
        ("- [x] Oars\n- [ ] Flares\n  1. Red", "- ☒ Oars\n- ☐ Flares\n  1. Red"),
        ("![A red buoy](a.png) ![a.png](a.png)<span hidden>No.</span>", "A red buoy"),
        ('<div class="grid" markdown>\n- **One**\n</div>', "- One"),
    ],
)
def test_dialects_read_as_they_render(read, source, text):
    assert text_of(read("a.md", source)) == text.replace("|", "\n\n")


def test_mdx_loses_its_code_and_keeps_its_components_content(read):
    source = (
        "import Tabs from '@theme/Tabs';\nexport const x = {\n  a: 1,\n};\n\n{/* No. */}\n<Tabs>\n"
        '    <TabItem value="a" label="Linux" icon={<Icon a={1} />}>\n    Run **it**.\n    '
        "</TabItem>\n</Tabs>"
    )
    assert text_of(read("a.mdx", source)) == "Linux\n\nRun it."


def test_wiki_links_are_links(read):
    (passage,) = read("a.md", "Ask [[crew/Ada Holm#Pay|the purser]].")
    assert passage.links == [("the purser", "crew/Ada Holm#Pay")]


def test_front_matter_is_read_but_for_a_generators_settings(read):
    front = "---\nlayout: page\nkeeper: Ada\naliases: [Hulk]\ntags:\n  - oak\n  - elm\n---\n"
    first, _ = read("a.md", f"{front}# Barge\n\nIt floats.\n\n## Use\n\nRow it.")
    assert first.text.endswith("floats.\n\nKeeper – Ada\n\nAliases – Hulk\n\nTags – oak, elm")
    assert first.fields["tags"] == ["oak", "elm"] and first.fields["layout"] == "page"
    assert "Hulk" in first.subjects and place_of([first], "Keeper") == 3


def test_every_word_is_cited_on_its_own_line(read):
    source = files.numbered(
        "---\nby: @\n---\n# @\n\n@ `a\nb` @\n@ [x](y\n'z') @ <!-- a\nb --> @ ![p\nq](r) @ <b\n"
        "id=1>@</b>\n\n"
        "~~a\nb~~ @\n\n- @\n  @\n\n      @\n\n      @\n\n!!! note\n\n    @\n\n|a|b|\n|-|-|\n"
        "|@|@|\n|@|x|\n\n%% a\nb %% @\n\n"
        "<div\n  id='a'>@\n<!-- a\nb -->\n<p>@</p>\n</div>\n\n```\n@\n\n@\n```\n\n@[^1]\n\n[^1]: @"
    )
    assert_lines(source, read("a.md", source))


def test_a_snippet_is_included_at_its_line(read):
    passages = read(
        "docs/a.md",
        'One.\n\n--8<-- "parts/b.inc"\n\nLast.',
        others={"parts/b.inc": "Two.\n\nThree."},
    )
    assert [place_of(passages, word) for word in ("Two", "Three", "Last")] == [3, 3, 5]


@pytest.mark.parametrize("name", ["a.md", "a.mdx"])
def test_code_and_lists_that_are_indented_in_a_component(read, name):
    content = ["Run:", "```jsx", "<Tabs>", "  <Oar />", "```", "- Row", "- Rest"]
    inner = "".join(f"    {line}\n" for line in content)
    passages = read(name, f'<Tabs>\n  <TabItem value="a">\n{inner}  </TabItem>\n</Tabs>\n\nDone.')
    assert text_of(passages) == "Run:\n\n<Tabs>\n  <Oar />\n\n- Row\n- Rest\n\nDone."
    assert place_of(passages, "Rest") == 9


@pytest.mark.parametrize(
    ("name", "source", "text"),
    [
        ("a.mdx", "<div style={{color: 'red'}}>Ice{' '}ahead.</div>", "Ice ahead."),
        ("a.md", ":::tip[Mind the **ice**]\n:::", "Tip: Mind the ice"),
        ("a.md", "Row.%%No.%% Rest.", "Row. Rest."),
        ("a.md", "---\n---\nSet ${{ env.PIER }}.", "Set ${{ env.PIER }}."),
    ],
)
def test_expressions_and_comments_within_a_line(read, name, source, text):
    assert text_of(read(name, source)) == text
