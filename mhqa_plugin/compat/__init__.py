"""The only code that adapts AllenNLP 2.10.1 to current libraries.

The first line of the shipped `allennlp/__init__.py` imports this package. It edits nothing outside
AllenNLP: each patch runs when the module that it fixes is imported.
"""

from importlib import metadata

from mhqa_plugin.compat import archives, framework, hooks, pretrained, training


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


refuse_separate_allennlp()
hooks.install()
