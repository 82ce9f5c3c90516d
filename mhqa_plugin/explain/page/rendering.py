"""Renders the templates, and words the values that they show."""

import hashlib
from base64 import b64encode
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mhqa_plugin.explain.story import in_words, percent
from mhqa_plugin.records.question import Name

_PACKAGE = "mhqa_plugin.explain.page"
# A served page may also send its form, and feedback, to its own server.
_OF_REPORT = "form-action 'none'"
_OF_SERVED = "form-action 'self'; connect-src 'self'; img-src data:"


def heading(name: Name | None) -> str:
    """A paragraph's name; None is that of the question's node."""
    if name is None:
        return "Question"
    return f"Paragraph {name}" if isinstance(name, int) else name.strip() or "Untitled"


def shortened(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def signed(score: float) -> str:
    return f"{score:+z.3f}".replace("-", "−")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "counted": counted,
        "in_words": in_words,
        "percent": percent,
        "signed": signed,
    }
    return environment


def render_page(template: str = "page.html", /, **values: Any) -> str:
    """Any template but the report's is one of `mhqa serve`'s."""
    is_report = template == "page.html"
    style = "".join(
        map(_asset, ["page.css", "graph.css", "story.css", *([] if is_report else ["ask.css"])])
    )
    script = "".join(map(_asset, ["graph.js", "story.js", "page.js" if is_report else "ask.js"]))
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        f"base-uri 'none'; {_OF_REPORT if is_report else _OF_SERVED}"
    )
    values |= {"style": style, "script": script, "policy": policy}
    page = _environment().get_template(template).render(values)
    # A browser would drop a carriage return, and then count a selection's place differently.
    page = page.replace("\r", "&#13;")
    # A file name that is not UTF-8 arrives with lone surrogates, which could not be written.
    return page.encode("utf-8", "replace").decode("utf-8")


@cache
def _asset(name: str) -> str:
    return files(_PACKAGE).joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
