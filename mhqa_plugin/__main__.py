"""The `allennlp` command."""

import io
import sys
from pathlib import Path

# Listing the commands would import them all. tests/commands/test_start.py writes this.
HELP = Path(__file__).parent / "commands" / "help.txt"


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
        from mhqa_plugin.commands import mhqa  # Refuses a separately installed AllenNLP.
    except ImportError as error:
        sys.exit(f"allennlp: {error}")
    match sys.argv[1:]:
        case [] | ["-h" | "--help"] if not mhqa.has_other_plugins([]):
            print(HELP.read_text(), end="")
        case ["mhqa", *arguments]:
            mhqa.main(arguments)
        case _:
            from allennlp.__main__ import run as run_allennlp

            run_allennlp()


if __name__ == "__main__":
    run()
