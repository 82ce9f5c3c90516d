"""Opens the configs and archives that a command names, with short errors."""

import json
import os
import re
from argparse import Namespace
from difflib import get_close_matches
from pathlib import Path

from _jsonnet import evaluate_snippet
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError, check_for_gpu
from allennlp.common.params import _environment_variables, parse_overrides
from allennlp.data import DatasetReader
from allennlp.models.archival import Archive

from mhqa_plugin.api import Asker, predictor_of
from mhqa_plugin.commands.init import templates
from mhqa_plugin.commands.options import ignore_options, retriever_options
from mhqa_plugin.commands.outputs import guard_outputs
from mhqa_plugin.corpus.documents.listing import require_sources
from mhqa_plugin.corpus.index.scope import Scope
from mhqa_plugin.dataset_readers import QuestionReader
from mhqa_plugin.errors import InputError
from mhqa_plugin.modules.device import chosen_device
from mhqa_plugin.predictors import QuestionPredictor
from mhqa_plugin.storage.loading import LoadOptions, StoredModel
from mhqa_plugin.storage.members import READERS, Config


def _evaluated(path: str, expression: str) -> str:
    source = f"local config = import {json.dumps(os.path.abspath(path))}; {expression}"
    return evaluate_snippet("", source, ext_vars=_environment_variables())


def _check_settings(path: str) -> None:
    """Finds a misspelt setting, which jsonnet would take as a new field that nothing reads."""
    if Path(path).suffix != ".jsonnet" or not os.path.isfile(path):
        return
    texts = (file.read_text("utf-8") for file in templates().glob("training_configs/**/*sonnet"))
    known = {name for text in texts for name in re.findall(r"(\w+)(?:\(\w*\))?::", text)}
    hidden = _evaluated(path, "std.setDiff(std.objectFieldsAll(config), std.objectFields(config))")
    for name in sorted(set(json.loads(hidden)) - known):
        if near := get_close_matches(name, known, 1, cutoff=0.8):
            try:
                _evaluated(path, f"config + {{ {json.dumps(name)}:: error 'It is read.' }}")
            except RuntimeError:
                continue
            raise ConfigurationError(f"Nothing reads the setting {name}. Did you mean {near[0]}?")


def read_config(path: str, overrides: str) -> Params:
    try:
        config = Params.from_file(path, overrides)
        _check_settings(path)
        return config
    except (RuntimeError, ValueError) as error:  # From jsonnet, or an override of an unknown key.
        raise ConfigurationError(f"{path} with its overrides is not valid: {error}") from error


def reader_of_config(config: Params, training: bool = False) -> QuestionReader:
    """As the run's data loader will have it, with any corpus that this names."""
    has_own = not training and "validation_dataset_reader" in config
    reader = DatasetReader.from_params(config.duplicate()[READERS[has_own]])
    if not isinstance(reader, QuestionReader) or not reader.builds_graphs:
        raise ConfigurationError("This is not the config of a multi-hop answering model.")
    corpus = config.params.get("data_loader", {}).get("corpus")
    return reader.over(corpus) if corpus else reader


def locate_model(name: str, args: Namespace) -> StoredModel:
    """Its config names further inputs, which no output may replace."""
    require_sources(getattr(args, "corpus", None) or ())
    model = StoredModel.locate(name)
    guard_outputs(args, model.config_with(args.overrides))
    return model


def load_model(model: StoredModel, args: Namespace, overrides: Config | None = None) -> Archive:
    """With the command's switches and `--corpus`. Its own overrides win over these `overrides`."""
    check_for_gpu(device := chosen_device(args.cuda_device, prefers_cpu=args.int8))
    options = LoadOptions(
        device,
        (overrides or {}) | parse_overrides(args.overrides),
        getattr(args, "weights_file", None),
        int8=args.int8,
        always_answer=args.always_answer,
        min_confidence=args.min_confidence,
        prune=not args.no_pruning,
    )
    archive = model.load(options)
    if not hasattr(args, "corpus"):
        return archive
    has_corpus, scope = args.corpus or ignore_options(args), Scope.of(args.within, args.where)
    if not (has_corpus or any(scope)):
        return archive
    if not isinstance(reader := archive.validation_dataset_reader, QuestionReader):
        raise InputError("Only mhqa-plugin's models can search a corpus.")
    over = reader.over(args.corpus, **ignore_options(args)) if has_corpus else reader
    over = over.limited_to(scope)
    own = archive.dataset_reader.searching(over.retriever)
    return archive._replace(dataset_reader=own, validation_dataset_reader=over)


def load_predictor(args: Namespace) -> QuestionPredictor:
    return predictor_of(load_model(locate_model(args.archive, args), args))


def asker_over(sources: list[str], args: Namespace) -> Asker:
    scope, predictor = Scope.of(args.within, args.where), load_predictor(args)
    reader = predictor.reader.over(sources, args.retriever, **retriever_options(args))
    return Asker(predictor, reader.limited_to(scope))
