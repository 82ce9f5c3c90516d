"""Patches that let allennlp-models' SQuAD reader and model run on transformers 5."""

from typing import Any

from mhqa_plugin.compat.hooks import after_import

# Left open, transformers offers to run a checkpoint's own code.
_NO_CODE = {"trust_remote_code": False}


@after_import("allennlp.common.cached_transformers")
def load_current_tokenizers(module: Any) -> None:
    """Tokenizers refuse the keyword `add_special_tokens`, and `encode_plus` is gone."""
    get_tokenizer = module.get_tokenizer

    def get_current_tokenizer(model_name: str, add_special_tokens: bool = True, **kw: Any) -> Any:
        tokenizer = get_tokenizer(model_name, **_NO_CODE | kw)
        tokenizer.encode_plus = tokenizer.__call__
        return tokenizer

    module.get_tokenizer = get_current_tokenizer


@after_import("allennlp.common.cached_transformers")
def load_trainable_weights(module: Any) -> None:
    """Half-precision checkpoints keep their dtype, and the cache hands out the random weights
    of an earlier `load_weights=False` call."""
    get = module.get

    def get_trainable(*args: Any, load_weights: bool = True, **kwargs: Any) -> Any:
        kept = module._model_cache
        if not load_weights:
            module._model_cache = {}
        try:
            return get(*args, load_weights=load_weights, **_NO_CODE | kwargs).float()
        finally:
            module._model_cache = kept

    module.get = get_trainable


@after_import("allennlp.modules.token_embedders.pretrained_transformer_embedder")
def report_missing_weights(module: Any) -> None:
    """This list makes `Model.load` overlook every missing weight outside the embedder."""
    module.PretrainedTransformerEmbedder.authorized_missing_keys = None


@after_import("allennlp_models.rc.dataset_readers.transformer_squad")
def cut_squad_answers_by_offsets(module: Any) -> None:
    """Reader and model take a token's width from its word piece, which is wrong for `José` in
    byte-level vocabularies. Give each token the text that it covers."""

    def tokenize_context(self: Any, context: str) -> list[Any]:
        tokens = self._tokenizer.tokenize(context)
        for token in tokens:
            covered = "" if token.idx is None else context[token.idx : token.idx_end]
            if covered.strip():
                token.idx += len(covered) - len(covered.lstrip())
                token.text = covered.strip()
            else:
                token.idx = None
        return tokens

    module.TransformerSquadReader._tokenize_context = tokenize_context
