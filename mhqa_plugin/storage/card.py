"""A model's card: the README.md of its folder, as huggingface.co shows it."""

import re
from typing import Any

FILE = "README.md"

_DRAFT = """\
---
{header}---

# {title}

A model for explainable multi-hop question answering, trained with mhqa-plugin.
{parts}
```text
allennlp predict hf://OWNER/{title} questions.jsonl
```

## Data

Not yet described. Name the training data, with its licences and credit.

## Figures

{figures}

## What it is bad at

Not yet described.
"""


def without_header(card: str) -> str:
    return re.sub(r"\A---\n.*?\n---\n+", "", card, flags=re.DOTALL)


def draft_card(title: str, config: dict[str, Any], metrics: dict[str, Any]) -> str:
    """What the config and the run's `metrics` tell. The rest is for the author to fill in."""
    import yaml

    model = config["model"]
    encoder = model["encoder"]["model_name"]
    header: dict[str, Any] = {"library_name": "allennlp", "pipeline_tag": "question-answering"}
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", encoder):
        header["base_model"] = encoder
    reasoner = model.get("reasoner")
    parts = {
        "Model": model["type"],
        "Encoder": header.get("base_model"),
        "Reasoner": reasoner.get("type") if isinstance(reasoner, dict) else reasoner,
    }
    rows = [
        f"| `{name.removeprefix('best_validation_')}` | {value:.4f} |"
        for name, value in metrics.items()
        if name.startswith("best_validation_")
    ]
    table = ["| On the validation data | |", "| --- | --- |", *rows]
    return _DRAFT.format(
        header=yaml.safe_dump(header | {"tags": ["mhqa-plugin", "multi-hop"]}),
        title=re.sub(r"[^\w.-]+", "-", title),
        parts="".join(f"\n- {part}: `{name}`" for part, name in parts.items() if name) + "\n",
        figures="\n".join(table) if rows else "None was measured.",
    )
