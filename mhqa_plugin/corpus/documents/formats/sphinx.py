"""Sphinx's roles and directives for docutils, without Sphinx, which would run a folder's conf.py.

Any role or directive is taken, since projects define their own.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any

from docutils import nodes, utils
from docutils.parsers.rst import Directive, directives, roles
from docutils.parsers.rst.directives import tables

from mhqa_plugin.corpus.documents.markup.inline import formula
from mhqa_plugin.corpus.documents.source import MAX_RST_BYTES, Folder, Source, Unreadable, decoded

OPTION = re.compile(r"\s*:([\w-]+):(?: +(.*))?")
CODE = re.compile(r"(source)?code(-block|-tab|-cell)?|doctest|test(code|output)|prompt|math")

_TITLE = re.compile(
    r"^(?:([^\w\s])\1{2,}\n)? *+(?P<title>\S[^\n]*)\n(?P<sign>[^\w\s])(?P=sign){2,} *$",
    re.MULTILINE,
)
_LABEL = re.compile(r"^ *\.\. _`?([^\n:`]+)`?: *\n", re.MULTILINE)
_BEFORE_TITLE = re.compile(r"(?:\s{0,20}\.\. (?:_|index::)[^\n]*\n){0,9}\n{0,9}")
_EXPLICIT = re.compile(r"(.{1,500}?)\s*<([^<>]*)>", re.DOTALL)
_PREFIXES = {"pep": "PEP ", "rfc": "RFC ", "cve": "CVE-", "cwe": "CWE-"}
_PREFIXES |= {"sup": "^", "superscript": "^"}
_VERBATIM = ("code", "literal", "samp", "file", "command", "kbd", "math", "regexp")
_UNSEEN_ROLES = ("strike", "del", "strikethrough", "raw", "raw-html")

_OF_DOCUTILS = {"replace", "unicode", "table", "list-table", "image", "figure", "line-block"}
_OF_DOCUTILS |= {"parsed-literal", "epigraph"}
_UNSEEN = re.compile(
    r"toctree|contents|index|meta|raw|highlight(lang)?|(.*:)?(current)?module|(default-)?(role|domain)"
    r"|(rst-|css)?class|sectnum|title|target-notes|tabularcolumns|test(setup|cleanup)|todo(list)?"
    r"|ifconfig|auto.*|youtube|(section|module|code)author|program|include|graphviz|mermaid|date"
)
_FOR_WEB = re.compile(r"(?<!not )\bhtml|not (?!html)")
_ADMONITIONS = {"note", "tip", "hint", "important", "warning", "caution", "attention", "danger"}
_ADMONITIONS |= {"error", "seealso"}
_VERSIONS = {"versionadded": "Added in", "versionchanged": "Changed in"}
_VERSIONS |= {"deprecated": "Deprecated since", "versionremoved": "Removed in"}
# Their argument is no title.
_PLAIN = ("container", "only", "div", "grid", "grid-item", "hlist", "glossary", "tabs", "tab-set")
_PATCHING = Lock()


def _rst_files(folder: Folder) -> Iterator[tuple[str, str]]:
    for name, path in folder.paths.items():
        with suppress(OSError, Unreadable):
            if name.lower().endswith(".rst") and Path(path).stat().st_size <= MAX_RST_BYTES:
                yield name, decoded(Path(path).read_bytes())


def _plain(title: re.Match[str] | None) -> str:
    return re.sub(r":[\w:-]{1,30}:(?=`)|[`*]", "", title["title"]).strip() if title else ""


def _targets(folder: Folder) -> dict[tuple[str, str], tuple[str, str]]:
    """For each label and each document, its file and its title."""
    targets = {}
    for name, text in _rst_files(folder):
        targets["doc", name] = (name, _plain(_TITLE.search(text)))
        for label in _LABEL.finditer(text):
            between = _BEFORE_TITLE.match(text, label.end())
            title = _TITLE.match(text, between.end()) if between else None
            targets["ref", label[1].lower()] = (name, _plain(title))
    return targets


def _cross_reference(source: Source, kind: str, words: str, target: str) -> nodes.Node:
    """Without words of its own, it shows its target's title."""
    key = source.find(f"{target}.rst") if kind == "doc" else " ".join(target.lower().split())
    name, title = source.folder.derived(_targets).get((kind, key or ""), ("", ""))
    if not name:
        return nodes.Text(words or re.sub(r"[-_]", " ", target.rpartition("/")[2]))
    source.needs.add(name)
    address = f"/{name}#{title}" if kind == "ref" else f"/{name}"
    return nodes.reference("", words or title or target, refuri=address)


def _role(name: str, _: str, text: str, line: int, inliner: Any, *rest: Any, **more: Any) -> Any:
    kind, text = (name or "").rpartition(":")[2].lower(), str(text)
    if kind in _UNSEEN_ROLES:
        return [], []
    if kind in _VERBATIM:
        plain = utils.unescape(text, restore_backslashes=kind in ("math", "code"))
        plain = re.sub(r"\{([^{}]*)\}", r"\1", plain) if kind in ("samp", "file") else plain
        return [nodes.Text(formula(plain) if kind == "math" else plain)], []
    explicit = _EXPLICIT.fullmatch(text) if kind else None
    words, target = map(utils.unescape, explicit.groups() if explicit else ("", text))
    if kind in ("ref", "doc"):
        return [_cross_reference(inliner.document.settings.mhqa_source, kind, words, target)], []
    short = target[1:].rpartition(".")[2] if re.fullmatch(r"~[\w.]+", target) else target
    shown = words or _PREFIXES.get(kind, "") + (short.lstrip("!") if kind else target)
    if kind in ("func", "meth") and not (words or shown.endswith(")")):
        shown += "()"
    if kind in ("guilabel", "menuselection"):
        shown = re.sub(r"&(?=\w)", "", shown).replace("-->", "‣")
    return [nodes.reference("", shown, refuri=target) if kind == "term" else nodes.Text(shown)], []


def excerpt(text: str, options: dict[str, str]) -> str:
    """The part of a file that the options of `include` or `literalinclude` ask for."""
    ends = (re.match(r"-?\d{1,9}", options.get(key, "")) for key in ("start-line", "end-line"))
    text = "\n".join(text.split("\n")[slice(*(end and int(end[0]) for end in ends))])
    for key in ("start-after", "start-at", "end-before", "end-at"):
        if mark := options.get(key):
            before, found, after = text.partition(mark)
            own = mark if key.endswith("at") else ""
            text = (own + after if key.startswith("start") else before + own) if found else ""
    if ranges := re.findall(r"(?=[\d-])(\d{0,9})(-?)(\d{0,9})", options.get("lines", ""))[:10]:
        lines = text.split("\n")
        spans = ((int(a or 1), int(b or len(lines)) if dash else int(a)) for a, dash, b in ranges)
        text = "\n".join(line for first, last in spans for line in lines[max(first - 1, 0) : last])
    return text


class _AnyDirective(Directive):
    has_content = True

    def _parts(self, has_argument: bool) -> tuple[str, dict[str, str], int]:
        """The argument, the options, and the line of the content on which the body starts."""
        lines, options = list(self.content), {}
        opens = has_argument and self.block_text.partition("\n")[0].partition("::")[2].strip()
        start = int(bool(opens))
        while start < len(lines) and (option := OPTION.fullmatch(lines[start])):
            options[option[1]] = option[2] or ""
            start += 1
        return opens or "", options, start

    def _label(self, text: str) -> list[nodes.Node]:
        inline, _ = self.state.inline_text(text, self.lineno)
        label = nodes.rubric(self.block_text, "", *inline)
        label.line = self.lineno
        return [label] if text else []

    def _code(self, argument: str, options: dict[str, str], start: int) -> nodes.Node:
        text, line = "\n".join(self.content[start:]), self.content_offset + start + 1
        if self.name == "literalinclude":
            source = self.state.document.settings.mhqa_source
            if "pyobject" in options:
                source.warnings.append(f"an object of {argument[:100]} was not included")
            text = "" if "pyobject" in options else excerpt(source.include(argument)[1], options)
            return nodes.literal_block("", text, first_line=self.lineno, is_included=True)
        if self.name == "math":
            text, line = formula(f"{argument}\n{text}".strip()), self.lineno if argument else line
        return nodes.literal_block("", text, first_line=line)

    def run(self) -> list[nodes.Node]:
        name = self.name.lower()
        argument, options, start = self._parts(has_argument=name not in _ADMONITIONS)
        # Sphinx's `class` describes one, and docutils' own only styles what follows.
        is_described = name == "class" and any(self.content[start:])
        if (_UNSEEN.fullmatch(name) and not is_described) or (
            name == "only" and not _FOR_WEB.search(argument)
        ):
            return []
        if CODE.fullmatch(name) or name == "literalinclude":
            return [*self._label(options.get("caption", "")), self._code(argument, options, start)]
        if name in _ADMONITIONS:
            argument = "See also" if name == "seealso" else name.title()
        elif name in _VERSIONS:
            argument = f"{_VERSIONS[name]} version {argument}"
        elif re.search(r"\w\(", argument):  # A signature, which is no markup.
            argument = argument.replace("*", "\\*")
        made = nodes.container("", *self._label("" if name in _PLAIN else argument))
        self.state.nested_parse(self.content[start:], self.content_offset + start, made)
        return [made]


class _CsvTable(tables.CSVTable):
    """Takes its `file` only from the folder, and nothing from a `url`."""

    def run(self) -> Any:
        self.options.pop("url", None)
        self._file = self.options.pop("file", None)
        return super().run()

    def get_csv_data(self) -> Any:
        source = self.state.document.settings.mhqa_source
        lines = source.include(self._file)[1].splitlines() if self._file else list(self.content)
        return lines, self.state.document.current_source


@contextmanager
def sphinx_markup() -> Iterator[None]:
    """docutils looks roles and directives up in globals, which Sphinx replaces in the same way."""
    with _PATCHING:
        own_directive, own_role = directives.directive, roles.role

        def directive(name: str, *rest: Any) -> Any:
            if name.lower() in _OF_DOCUTILS:
                return own_directive(name, *rest)
            return _CsvTable if name.lower() == "csv-table" else _AnyDirective, []

        directives.directive, roles.role = directive, lambda *_: (_role, [])
        try:
            yield
        finally:
            directives.directive, roles.role = own_directive, own_role
