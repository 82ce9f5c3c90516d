"""The `allennlp` command."""

import io
import sys
from importlib.util import find_spec
from pathlib import Path

from mhqa_plugin import lean

# These need no model, or answer with one.
_QUICK = (
    "index",
    "passages",
    "score",
    "compare",
    "export",
    "merge",
    "models",
    "cache",
    "ask",
    "serve",
)
# Listing the commands would import them all. tests/commands/test_start.py writes these.
_HELP = Path(__file__).parent / "commands" / "help"


def _has_other_plugins(arguments: list[str]) -> bool:
    files = filter(Path.is_file, (Path(".allennlp_plugins"), Path.home() / ".allennlp" / "plugins"))
    named = {name for path in files for name in path.read_bytes().split()} - {b"mhqa_plugin"}
    installed = any(map(find_spec, ("allennlp_semparse", "allennlp_server")))
    return bool(named) or installed or any(argument.startswith("--inc") for argument in arguments)


def run() -> None:
    # On Windows a pipe or a file would otherwise take the local code page.
    for stream, encoding, errors in (
        (sys.stdin, "utf-8-sig", "surrogateescape"),
        (sys.stdout, "utf-8", "backslashreplace"),
        (sys.stderr, "utf-8", "backslashreplace"),
    ):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors=errors)
    try:
        import mhqa_plugin.compat  # noqa: F401  (refuses a separately installed AllenNLP)
    except ImportError as error:
        sys.exit(f"allennlp: {error}")
    match sys.argv[1:]:
        case [] | ["-h" | "--help"] if not _has_other_plugins([]):
            print((_HELP / "allennlp.txt").read_text(), end="")
        case ["mhqa", "-h" | "--help"]:
            print((_HELP / "mhqa.txt").read_text(), end="")
        case ["mhqa", name, *rest] if name in _QUICK and not _has_other_plugins(rest):
            lean.is_on = True
            from mhqa_plugin.commands.quick import run_quickly

            run_quickly(name, rest)
        case _:
            from allennlp.__main__ import run as run_allennlp

            run_allennlp()


if __name__ == "__main__":
    run()
