"""Fills the templates, and inlines the style and the script under a policy that allows no other."""

import hashlib
from base64 import b64encode
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mhqa_plugin.explain.page import wording

_PACKAGE = "mhqa_plugin.explain.page"


def render_page(**values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(_PACKAGE, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "counted": wording.counted,
        "percent": wording.percent,
        "signed": wording.signed,
    }
    style, script = _asset("page.css") + _asset("graph.css"), _asset("page.js")
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    template = environment.get_template("page.html")
    page = template.render(values, style=style, script=script, policy=policy)
    # A file name that is not UTF-8 arrives with lone surrogates, which could not be written.
    return page.encode("utf-8", "replace").decode("utf-8")


def _asset(name: str) -> str:
    return files(_PACKAGE).joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
