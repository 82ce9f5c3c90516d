"""What all our models share: metrics, and the ways in which they are loaded."""

import inspect
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import torch.distributed as dist
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.data import Instance, Vocabulary
from allennlp.models import Model
from allennlp.training.metrics import Metric

from mhqa_plugin.errors import InputError, check_probability
from mhqa_plugin.models.onnx_loading import load_onnx
from mhqa_plugin.modules.encoder.adapters import merge_adapters
from mhqa_plugin.modules.layers import Gate
from mhqa_plugin.scoring.abstention import Verdict, abstention_scores
from mhqa_plugin.storage.loading import LoadOptions, StoredModel

logger = logging.getLogger(__name__)

_SEPARABLE = ("reasoner.", "form_head.", "calibration.")
# AllenNLP keeps a batch's predictions as columns. This stands for a key that one of them lacks.
ABSENT = object()


def without_absent(items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in items if value is not ABSENT}


@Metric.register("question_scores")
class QuestionScores(Metric):
    """Registered as `question_scores`. Counts are local until `gather` is called, because a metric
    that reduces on every call hangs when processes have different numbers of batches."""

    def __init__(self) -> None:
        self.reset()

    def __call__(self, scores: Mapping[str, float]) -> None:
        for name, value in scores.items():
            self._totals[name] += value
            self._counts[name] += 1

    def add_verdict(self, verdict: Verdict | None) -> None:
        if verdict is not None:
            self._verdicts.append(verdict)

    def gather(self) -> None:
        """Pool all processes' counts. Each must call this once, at the end of a pass."""
        shares: list[Any] = [None] * dist.get_world_size()
        dist.all_gather_object(shares, (self._totals, self._counts, self._verdicts))
        self.reset()
        for totals, counts, verdicts in shares:
            self._verdicts += verdicts
            self._counts.update(counts)
            for name, total in totals.items():
                self._totals[name] += total

    def get_metric(self, reset: bool = False) -> dict[str, float]:
        means = {name: total / self._counts[name] for name, total in self._totals.items()}
        if reset:
            means |= abstention_scores(self._verdicts)
            means |= {"questions": max(self._counts.values())} if means else {}
            self.reset()
        return means

    def reset(self) -> None:
        self._totals: dict[str, float] = defaultdict(float)
        self._counts: Counter[str] = Counter()
        self._verdicts: list[Verdict] = []


class QuestionModel(Model):
    """Out of training, `forward` also returns `predictions`, a dict for each question."""

    default_predictor = "mhqa"
    can_abstain = False

    def __init__(self, vocab: Vocabulary, **kwargs: Any) -> None:
        if unknown := kwargs.keys() - inspect.signature(super().__init__).parameters.keys():
            raise ConfigurationError(f"The model has no option {', '.join(sorted(unknown))}.")
        super().__init__(vocab, **kwargs)
        self.scores = QuestionScores()

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        metrics = self.scores.get_metric(reset)
        if self.training and reset:
            # A gate that stays near zero means that its layer has no say.
            for name, module in self.named_modules():
                if isinstance(module, Gate):
                    metrics[f"{name.split('.')[0]}_gate"] = module.gate.abs().mean().item()
        return metrics

    def make_output_human_readable(self, output_dict: Any) -> dict[str, list[object]]:
        """The predictions alone, as a list under each of their keys."""
        lines = self.lines(output_dict)
        keys = dict.fromkeys(key for line in lines for key in line)
        return {key: [line.get(key, ABSENT) for line in lines] for key in keys}

    def forward_on_instances(self, instances: list[Instance]) -> list[dict[str, Any]]:
        return [without_absent(row.items()) for row in super().forward_on_instances(instances)]

    def lines(self, output: Any) -> Sequence[Mapping[str, object]]:
        """What `allennlp predict` writes for each question of `forward`'s output."""
        return output["predictions"]

    def use_int8(self) -> None:
        raise ConfigurationError(f"int8 is for answering models, not a {type(self).__name__}.")

    def abstain_below(self, min_confidence: float) -> None:
        """Sets the one threshold for "no answer". At 0, every model gives its best guess."""
        self.check_threshold(min_confidence)

    def check_threshold(self, min_confidence: float) -> None:
        check_probability(min_confidence, "min_confidence")
        if min_confidence and not self.can_abstain:
            raise InputError("This model always answers. Only a multi_hop model has a threshold.")

    @classmethod
    def from_params(cls, params: Params, *args: Any, **extras: Any) -> Model:
        """`start_from` names a trained model of the same build, whose weights this one takes."""
        start = params.pop("start_from", None)
        model = super().from_params(params, *args, **extras)
        if start is not None:
            model._take_weights(start)
        return model

    def _take_weights(self, start: str) -> None:
        archive = StoredModel.locate(start).load(LoadOptions(allow_onnx=False))
        theirs, state = archive.model.state_dict(), self.state_dict()
        ours = {key.replace(".base_layer.", "."): key for key in state if ".lora_" not in key}
        # Each of these is taken whole or not at all, so that a stage may add or change one.
        for part in _SEPARABLE:
            own = {name: state[key].shape for name, key in ours.items() if name.startswith(part)}
            if own != {
                name: value.shape for name, value in theirs.items() if name.startswith(part)
            }:
                ours = {name: key for name, key in ours.items() if not name.startswith(part)}
                theirs = {name: v for name, v in theirs.items() if not name.startswith(part)}
                logger.warning("%s* does not fit %s, and starts afresh.", part, start)
        unlike = ours.keys() ^ theirs.keys() or {
            name for name, key in ours.items() if state[key].shape != theirs[name].shape
        }
        if unlike:
            raise ConfigurationError(
                f"This model and {start} differ in {len(unlike)} weights, such as {min(unlike)}. "
                "training_configs/fine_tune.jsonnet takes the archive's own settings."
            )
        self.load_state_dict({key: theirs[name] for name, key in ours.items()}, strict=False)

    @classmethod
    def _load(
        cls,
        config: Params,
        serialization_dir: str | PathLike[str],
        weights_file: str | PathLike[str] | None = None,
        cuda_device: int = -1,
    ) -> Model:
        config = config.duplicate()
        # The archive has all the weights, so the checkpoint is neither fetched nor needed.
        config["model"]["encoder"]["load_weights"] = False
        config["model"].pop("start_from", None)
        model = super()._load(config, serialization_dir, weights_file, cuda_device)
        merge_adapters(model)
        return model

    load_onnx = staticmethod(load_onnx)
