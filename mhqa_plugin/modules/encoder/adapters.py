"""Low-rank adapters (Hu et al., 2022): W + (alpha / rank) B A, where only A and B train."""

from dataclasses import dataclass

from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from torch import nn

from mhqa_plugin.modules.encoder.int8_training import round_frozen_layers


@dataclass
class Adapters(FromParams):
    """On every linear layer of a transformer that is not frozen. B starts at zero."""

    rank: int = 16
    alpha: int = 32
    # On a CPU, train with the frozen layers in 8 bits.
    int8: bool = False

    def __post_init__(self) -> None:
        if self.rank < 1:
            raise ConfigurationError(f"The adapters' rank must be at least 1, not {self.rank}.")

    @property
    def scale(self) -> float:
        return self.alpha / self.rank

    def add_to(self, transformer: nn.Module) -> None:
        import peft  # Slow to import, and a ready model answers without it.

        names = [
            name
            for name, module in transformer.named_modules()
            if isinstance(module, nn.Linear) and module.weight.requires_grad
        ]
        if not names:
            raise ConfigurationError("Every layer is frozen, so there is none to adapt.")
        config = peft.LoraConfig(r=self.rank, lora_alpha=self.alpha, target_modules=names)
        peft.inject_adapter_in_model(config, transformer)
        if self.int8:
            round_frozen_layers(transformer)


def merge_adapters(model: nn.Module) -> None:
    """Puts a plain linear layer in the place of each adapted one."""
    for name, module in list(model.named_modules()):
        if hasattr(module, "lora_A"):
            module.merge()
            model.set_submodule(name, module.get_base_layer().requires_grad_())
