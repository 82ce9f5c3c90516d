"""Detects an AllenNLP that was installed over the copy in our wheel."""

from importlib import metadata


def refuse_separate_allennlp() -> None:
    for name in ("allennlp", "allennlp-models"):
        try:
            version = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
        raise ImportError(
            f"{name} {version} is installed on its own, and it overwrites the copy that "
            "mhqa-plugin ships. Run `pip uninstall allennlp allennlp-models mhqa-plugin`, then "
            "install mhqa-plugin again."
        )
