"""Markdown, as GitHub, Jekyll, Hugo, MkDocs, MDX, MyST and Obsidian render it."""

import re
from collections.abc import Iterator
from functools import cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from mhqa_plugin.corpus.documents.blocks import Block, Document, relocated
from mhqa_plugin.corpus.documents.formats.front_matter import front_matter
from mhqa_plugin.corpus.documents.formats.markdown_rules import LINE, dialects, label
from mhqa_plugin.corpus.documents.markup import blocks_of, drop_unseen, line_mark, parsed
from mhqa_plugin.corpus.documents.source import Source

_INLINE_TAG = re.compile(
    r"<!--|</?(?:a|abbr|b|br|code|del|div|em|font|i|img|input|ins|kbd|li|mark|ol|p|s|small|span"
    r"|strike|strong|sub|sup|u|ul|wbr|details|summary|table|t[rdh]|thead|tbody)[\s/>]",
    re.IGNORECASE,
)
# One that opens a line and is never closed would swallow the rest of the file.
_BLOCK_TAG = re.compile(r"^(?!\s*<(?:script|style|title|textarea)\b)|</", re.IGNORECASE)
_SNIPPET = re.compile(r"""( *)-+8<-+ +["']([^"'\n]+)["'] *""")
# The fences of MyST that hold prose.
_DIRECTIVE = re.compile(
    r"\{(admonition|attention|caution|danger|dropdown|error|hint|important|note|seealso|tip|warning"
    r"|tab|tab-item|tab-set|deprecated|versionadded|versionchanged)\}\s*(.*)"
)

# What a site's generator takes out before it parses. A named group is what it leaves.
_CODE_SPAN = r"(?P<code>``[^\n]{1,500}?``|`[^`\n]{1,500}`)"
_COMMENTS = (
    r"(?<![^\sA-Za-z.,!?)])%%(?:(?!%%).){0,20000}%%(?!\w)",
    r"\{/\*(?:(?!\{/\*).){0,20000}?\*/\}",
    # CommonMark does not let one that starts inside a paragraph go on past it.
    r"<!--(?:(?!-->|<!--).){0,5000}?\n[ \t]*\n(?:(?!<!--).){0,20000}?-->",
    r"\{--[^{}]{1,2000}--\}",
    r"<(?:div|figure)\b[^<>]{0,300}\smarkdown\b[^<>]{0,300}>",
    r"""^import [\w{}*, \n]{1,500} from ["'][^\n]{1,300}["'];? *$""",
)
_TEMPLATE_TAGS = (
    r"\{%-?\s*raw\s*-?%\}(?P<raw>.{0,5000}?)\{%-?\s*endraw\s*-?%\}",
    r"\{%-?\s*comment\s*-?%\}.{0,5000}?\{%-?\s*endcomment\s*-?%\}",
    r"""(?:\{%-?\s*(?!include|if|elsif|assign|unless)\w+|\{\{[<%]\s*(?:rel)?ref)\s+"""
    r"""["'](?P<argument>[^"'\n]{0,300})["'][^%}]{0,300}%?\}\}?""",
    r"\{%[^%]{0,500}%\}|(?<!\$)\{\{[^{}]{0,300}\}\}",
)
_JSX_PROPERTIES = (
    r"""(?:"[^"]{0,500}"|'[^']{0,500}'|\{(?:[^{}]|\{[^{}]{0,500}\}){0,2000}+\}|[^<>"'{])"""
)
_COMPONENT = rf"</?(?P<component>[A-Z][\w.]*)(?P<properties>\s{_JSX_PROPERTIES}{{0,1000}}+)?/?>"
_MODULE_CODE = r"^(?:import [\"'{*\w]|export (?:const|default|function|let)\b)(?:[^\n]|\n(?!\n))*"
# A property that is JavaScript, as in `style={{color: "red"}}`, and a string, as in `{" "}`.
_EXPRESSIONS = (
    r"(?<=\w=)(?P<expression>\{(?:[^{}]|\{[^{}]{0,500}\}){0,2000}+\})",
    r"""\{["'](?P<string>[^"'\n]{0,300})["']\}""",
)
_MAY_BE_TAKEN_OUT = re.compile(
    r"%%|\{[%{/-]|<!--|^import |^export |markdown|</?[A-Z]", re.MULTILINE
)

_MAY_HAVE_CODE = re.compile(r"```|~~~|\n\n(?:    |\t) *+[^-*\d]")


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 30}).enable(["table", "strikethrough"])
    parser.use(footnote_plugin).use(deflist_plugin).use(dialects)
    parser.normalizeLink = str  # type: ignore[assignment]  # No browser will follow them.
    return parser.disable(["code", "html_block"] if is_mdx else [])


def _dedented(text: str, components: set[str]) -> Iterator[str]:
    """Each line, with a component's content as far left as the component's own tag."""
    # Of each component that is open: its name, its tag's indent, and how far its content moves.
    opened, fence, is_first = [("", 0, 0)], "", False
    for line in text.split("\n"):
        content = line.lstrip(" ")
        indent, (name, start, shift) = len(line) - len(content), opened[-1]
        if is_first and content:
            opened[-1], is_first = (name, start, shift := max(indent - start, 0)), False
        tag = None if fence else re.match(r"<([\w.]+)", content)
        if name and not fence and f"</{name}>" in content:
            opened.pop()
        elif tag and tag[1] in components and not re.search(f"/>|</{re.escape(tag[1])}>", content):
            opened.append((tag[1], max(indent - shift, 0), shift))
            is_first = True
        if fence:
            fence = "" if content.startswith(fence) else fence
        elif edge := re.match(r"`{3,}(?!.*`)|~{3,}", content):
            fence = edge[0]
        yield line[min(shift, indent) :]


def _taken_out(text: str, is_mdx: bool, is_template: bool) -> str:
    """Each line stays where it is, and code stays as it is."""
    if not (is_mdx or _MAY_BE_TAKEN_OUT.search(text)):
        return text
    closed = set(re.findall(r"</([A-Z][a-z][\w.]*)>", text))
    text = "\n".join(_dedented(text, closed)) if closed else text

    def left(match: re.Match[str]) -> str:
        found = match.groupdict()
        if name := found["component"]:
            if not (is_mdx or name in closed):
                return match[0]
            title = re.search(r"""\b(?:label|title)=["']([^"'\n]*)""", found["properties"] or "")
            found["code"] = label("", title[1]) + "<br><br>" if title else ""
        kept = next(filter(None, map(found.get, ("code", "raw", "argument", "string"))), "")
        kept = '""' if found.get("expression") else kept
        return kept + "\n" * (match[0].count("\n") - kept.count("\n"))

    patterns = [_CODE_SPAN, *_COMMENTS, _COMPONENT]
    patterns += [*_TEMPLATE_TAGS * is_template, *[_MODULE_CODE, *_EXPRESSIONS] * is_mdx]
    # A component's content is indented, and is neither code nor HTML for that.
    parser, tokens = _parser(is_mdx or bool(closed)), list[Token]()
    if _MAY_HAVE_CODE.search(text):
        parser.block.parse(text, parser, {}, tokens)
    lines = text.split("\n")
    shown = {
        number: lines[number]
        for token in tokens
        if token.map and token.type in ("fence", "code_block")
        for number in range(*token.map)
    }
    # A line of code is put back only if nothing has taken out its stand-in.
    masked = "\n".join("\0" if number in shown else line for number, line in enumerate(lines))
    lines = re.sub(
        rf"(?=[`%{{<ie])(?:{'|'.join(patterns)})", left, masked, flags=re.DOTALL | re.MULTILINE
    ).split("\n")
    return "\n".join(shown[n] if line == "\0" else line for n, line in enumerate(lines))


def _is_tag(text: str, paired: set[str]) -> bool:
    """In prose, `List<String>` and `<user>@<host>` are none."""
    name = re.sub(r"</?(\w*).*", r"\1", text, flags=re.DOTALL)
    return bool(_INLINE_TAG.match(text)) or name in paired


def _mark(line: int) -> Token:
    return Token("html_inline", "", 0, content=line_mark(line))


def _with_lines(markup: str, first: int) -> str:
    """Marks the start of raw HTML, and the end of each tag or comment that has a line break."""
    pieces, line = [line_mark(first)], first
    for piece in re.split(r"(<!--.*?(?:-->|$)|<[^<>]*>)", markup, flags=re.DOTALL):
        line += piece.count("\n")
        pieces += [piece, line_mark(line)] if piece[:1] == "<" and "\n" in piece else [piece]
    return "".join(pieces)


def _rendered(text: str, first: int, is_mdx: bool, depth: int = 0) -> str:
    """HTML with a `line_mark` wherever counting its own line breaks would go wrong."""
    parser, notes = _parser(is_mdx), dict[str, object]()
    tokens, line = parser.parse(text, notes), first
    for token in tokens:
        line = first + token.map[0] if token.map else line
        if token.children:
            paired = {*re.findall(r"<(\w+)", token.content)}
            paired = paired and paired & {*re.findall(r"</(\w+)>", token.content)}
            for number, child in enumerate(token.children):
                if child.type == LINE:
                    token.children[number] = _mark(line + child.meta[LINE])
                elif child.type == "html_inline" and not _is_tag(child.content, paired):
                    child.type = "text"
            token.children.insert(0, _mark(line))
        elif token.type == "html_block":
            is_html = _BLOCK_TAG.search(token.content)
            token.content = _with_lines(token.content if is_html else escape(token.content), line)
        elif token.type in ("fence", "code_block"):
            start = line + (token.type == "fence")
            token.type, directive = "html_block", _DIRECTIVE.match(token.info)
            if token.info.startswith("{toctree}"):
                token.content = ""
            elif directive and depth < 5:
                body = re.sub(
                    r"\A(?::[\w-]+:.*\n)+", lambda m: "\n" * m[0].count("\n"), token.content
                )
                title = _rendered(label(directive[1], directive[2]), line, is_mdx, depth + 1)
                token.content = title + _rendered(body, start, is_mdx, depth + 1)
            else:
                token.content = f"<pre>{line_mark(start)}{escape(token.content)}</pre>"
    return parser.renderer.render(tokens, parser.options, notes)


def markdown_blocks(text: str, is_mdx: bool = False, is_template: bool = False) -> list[Block]:
    root = parsed(_rendered(_taken_out(text, is_mdx, is_template), 1, is_mdx), is_marked=True)
    drop_unseen(root)
    return blocks_of(root)


def _with_snippets(source: Source, text: str, within: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    """Each line, and the number of the line that brought it in. MkDocs has `--8<-- "file"`."""
    for number, line in enumerate(text.split("\n"), 1):
        if not (snippet := _SNIPPET.fullmatch(line)):
            yield number, line
            continue
        name, included = source.include(snippet[2], from_above=True)
        if name not in within and len(within) < 10:
            inner = _with_snippets(source, included, (*within, name))
            yield from ((number, snippet[1] + content) for _, content in inner)


def read(source: Source) -> Document:
    text, is_mdx = source.text, source.path.suffix.lower() == ".mdx"
    if front := front_matter(text):
        text = "\n" * front.source.count("\n") + text[len(front.source) :]
    origins: list[int] = []
    if "8<-" in text:
        numbered = list(_with_snippets(source, text, (source.name,)))
        origins, text = [number for number, _ in numbered], "\n".join(line for _, line in numbered)
    # As for Jekyll, front matter makes a page a template.
    blocks = markdown_blocks(text, is_mdx, is_template=front is not None)
    blocks = [relocated(block, origins) for block in blocks] if origins else blocks
    if front is None:
        return Document(blocks)
    # After the opening text, since a link to the page leads to its first passage.
    opened = next((n for n, block in enumerate(blocks) if not block.level), len(blocks))
    end = next((n for n in range(opened, len(blocks)) if blocks[n].level), len(blocks))
    blocks[end:end] = front.blocks()
    return Document(blocks, front.title, "line", front.fields, front.aliases)
