"""Named entities from spaCy, as in the BFR-Graph paper."""

from collections.abc import Sequence
from pathlib import Path

from allennlp.common.checks import ConfigurationError

from mhqa_plugin.graphs.recognizer import EntityRecognizer, Mention, entity_key
from mhqa_plugin.storage.bundle import bundled
from mhqa_plugin.storage.result_cache import digest_of_files


@EntityRecognizer.register("spacy")
class SpacyRecognizer(EntityRecognizer):
    """Registered as `spacy`. The pipeline, a package name or a folder, travels in the archive.

    `labels` keeps only those entity types.
    """

    def __init__(
        self,
        model: str = "en_core_web_sm",
        labels: list[str] | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        import spacy

        def write(folder: Path) -> None:
            unused = ["tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
            try:
                pipeline = spacy.load(model, exclude=unused)
            except OSError as error:
                raise ConfigurationError(
                    f"The spaCy model {model} is not installed. Run `python -m spacy download "
                    f'{model}`, or set the reader\'s recognizer to "rules".'
                ) from error
            pipeline.to_disk(folder)

        with bundled(serialization_dir, "spacy", model, write) as folder:
            self._pipeline = spacy.load(folder)
            self._digest = digest_of_files(folder.rglob("*"))
        self._labels, self._version = labels, spacy.__version__

    @property
    def cache_key(self) -> object:
        return self._version, self._digest, self._labels

    def find(self, texts: Sequence[str]) -> list[list[Mention]]:
        return [
            [
                Mention(entity.start_char, entity.end_char, key)
                for entity in document.ents
                if (key := entity_key(entity.text))
                and (self._labels is None or entity.label_ in self._labels)
            ]
            for document in self._pipeline.pipe(texts)
        ]
