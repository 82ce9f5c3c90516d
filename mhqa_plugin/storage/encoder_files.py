"""An encoder's config, as a run keeps it."""

from contextlib import AbstractContextManager
from pathlib import Path

from mhqa_plugin.storage.bundle import bundled


def encoder_folder(model_name: str, serialization_dir: str | None) -> AbstractContextManager[Path]:
    def write(folder: Path) -> None:
        from transformers import AutoConfig

        AutoConfig.from_pretrained(model_name, trust_remote_code=False).save_pretrained(folder)

    return bundled(serialization_dir, "encoder", model_name, write)
