"""A checkpointer that survives being killed while it writes."""

import zipfile
from pathlib import Path
from typing import Any

from allennlp.training import Checkpointer


@Checkpointer.register("mhqa")
class SafeCheckpointer(Checkpointer):
    """Registered as `mhqa`. Recovers from the newest checkpoint that was written to its end."""

    def _files(self, epochs: int, batches: int) -> list[Path]:
        paths = self._model_state_path(epochs, batches), self._training_state_path(epochs, batches)
        return [Path(path) for path in paths]

    def _is_whole(self, checkpoint: tuple[int, int]) -> bool:
        # `torch.save` writes a zip file, whose directory comes last.
        return all(zipfile.is_zipfile(path) for path in self._files(*checkpoint))

    def _find_all_checkpoints(self) -> set[tuple[int, int]]:
        return set(filter(self._is_whole, super()._find_all_checkpoints()))

    def _remove_checkpoint(self, epochs_completed: int, batches_in_epoch_completed: int) -> None:
        # AllenNLP's pattern for batch 1 also matches batches 10 and 100.
        for path in self._files(epochs_completed, batches_in_epoch_completed):
            path.unlink(missing_ok=True)

    def load_checkpoint(self) -> Any:
        if self._is_primary:  # A torn file would never be overwritten.
            for checkpoint in super()._find_all_checkpoints() - self._find_all_checkpoints():
                self._remove_checkpoint(*checkpoint)
        return super().load_checkpoint()
