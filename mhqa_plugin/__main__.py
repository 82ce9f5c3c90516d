"""The `allennlp` command."""

import sys


def run() -> None:
    try:
        import mhqa_plugin.compat  # noqa: F401  (refuses a separately installed AllenNLP)
    except ImportError as error:
        sys.exit(f"allennlp: {error}")
    from allennlp.__main__ import run as run_allennlp

    run_allennlp()


if __name__ == "__main__":
    run()
