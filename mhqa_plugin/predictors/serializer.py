"""What `allennlp evaluate --predictions-output-file` writes."""

import json
from typing import Any

from allennlp.evaluation.serializers.serializers import Serializer


@Serializer.register("mhqa")
class PredictionSerializer(Serializer):
    """The lines of `allennlp predict`, in the order of the batches. Registered as `mhqa`."""

    def __call__(
        self,
        batch: Any,
        output_dict: Any,
        data_loader: Any,
        output_postprocess_function: Any = None,
    ) -> str:
        columns = output_postprocess_function(output_dict)
        rows = zip(*columns.values(), strict=True)
        return "\n".join(json.dumps(dict(zip(columns, row, strict=True))) for row in rows)
