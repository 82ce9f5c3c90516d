"""Builds transformers from a hub checkpoint, a folder, or the config saved in an archive."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from torch import nn

from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.bundle import encoder_folder
from mhqa_plugin.storage.loading import StoredModel


def encoder_config(model_name: str, serialization_dir: str | None, **overrides: Any) -> Any:
    import transformers

    with encoder_folder(model_name, serialization_dir) as folder:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    # Only decoders have a cache, and checkpointing warns of it.
    config.update({"use_cache": False, **overrides})
    return config


@contextmanager
def _without_load_report() -> Iterator[None]:
    """The report warns of heads that we drop or train; `build_transformer` checks the rest."""
    import transformers

    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def build_transformer(kind: Any, model_name: str, config: Any, load_weights: bool) -> Any:
    """`kind` is one of transformers' Auto classes. Half-precision checkpoints load as float32."""
    if not load_weights:
        return kind.from_config(config, dtype=torch.float32, trust_remote_code=False)
    with _without_load_report():
        model, report = kind.from_pretrained(
            model_name,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
        )
    new_heads = ("pooler", "classifier", "head.")
    if missing := [key for key in report["missing_keys"] if not any(h in key for h in new_heads)]:
        raise InputError(f"The checkpoint {model_name} lacks weights, such as {missing[0]}.")
    return model.train()


def load_squad_stage(archive: str, transformer: nn.Module, span_scorer: nn.Module) -> None:
    """Take the weights of an allennlp-models `transformer_qa` archive or run folder."""
    with StoredModel.locate(archive).opened() as files:
        state = torch.load(files.weights, map_location="cpu")
    body = "_text_field_embedder.token_embedder_tokens.transformer_model."
    try:
        for prefix, module in ((body, transformer), ("_linear_layer.", span_scorer)):
            module.load_state_dict({key: state[prefix + key] for key in module.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise InputError(
            f"{archive} is not a transformer_qa archive of this encoder: {str(error)[:200]}"
        ) from error


def freeze_lower_layers(transformer: Any, count: int) -> None:
    """Freeze the embeddings and the first `count` layers."""
    depth = transformer.config.num_hidden_layers
    if not 0 <= count <= depth:
        raise ConfigurationError(f"frozen_layers must be between 0 and {depth}, not {count}.")
    transformer.embeddings.requires_grad_(False)
    stacks = (m for m in transformer.modules() if isinstance(m, nn.ModuleList) and len(m) == depth)
    next(stacks, nn.ModuleList())[:count].requires_grad_(False)


def check_same_encoder(reader_name: str, model_name: str) -> None:
    if reader_name != model_name:
        raise ConfigurationError(
            f"The reader tokenizes for {reader_name!r}, and the model's encoder is {model_name!r}. "
            "Give both the same model_name, or set `encoder` once in the config's settings."
        )
