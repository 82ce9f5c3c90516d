"""What all our models share: metrics, and loading from an archive alone."""

from typing import Any

from allennlp.common import Params
from allennlp.data import Vocabulary
from allennlp.models import Model

from mhqa_plugin.metrics import QuestionScores
from mhqa_plugin.modules.layers import Gate


class QuestionModel(Model):
    """Out of training, `forward` also returns `predictions`, a dict for each question."""

    default_predictor = "mhqa"

    def __init__(self, vocab: Vocabulary, **kwargs: Any) -> None:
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

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        """The predictions alone, as a list under each of their keys."""
        predictions = output_dict["predictions"]
        return {key: [prediction[key] for prediction in predictions] for key in predictions[0]}

    @classmethod
    def _load(cls, config: Params, *args: Any, **kwargs: Any) -> Model:
        # The archive has all the weights, so the checkpoint is neither fetched nor needed.
        config = config.duplicate()
        config["model"]["encoder"]["load_weights"] = False
        return super()._load(config, *args, **kwargs)
