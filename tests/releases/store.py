"""Stores what this release writes, for later releases to open. Run once for each format:

    python -m tests.releases.store [ARCHIVE ...]

With names, it stores only those archives. It refuses to touch a format that is stored already.
"""

import contextlib
import gzip
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import torch
from allennlp.common.plugins import import_plugins

from mhqa_plugin.models import SpanAnsweringModel
from mhqa_plugin.selection.pair_selector import pair_features
from mhqa_plugin.selection.pool import narrowed_pool
from mhqa_plugin.storage import bundle
from tests import helpers
from tests.releases import surface

# Narrow layers keep the files small. Many epochs open the gates, so that every weight matters.
NARROW = """{
    epochs:: 25, encoder_lr:: 5e-3, new_layer_lr:: 1e-2, validation_data_path: null,
    model+: { encoder+: { config_overrides: { hidden_size: 16, intermediate_size: 16 } } },
    trainer+: { checkpointer: null, callbacks: [] },
}"""
ANSWERING = f"{NARROW} + {{ model+: {{ bi_attention: {{ hidden_dim: 8 }} }} }}"
HEAD = "{ model+: { head+: { hidden_dim: 8 } } }"
BFR = f"(import 'fixtures/hotpot_bfr.jsonnet') + {ANSWERING} + {HEAD}"
SELECTOR = f"(import 'fixtures/tiny.libsonnet') + {NARROW} + {{ epochs:: 4 }}"
STAGES = {
    "reranker": f"""(import 'training_configs/hotpot_reranker.jsonnet') + {SELECTOR} + {{
        train_data_path: 'fixtures/data/hotpot_train.json', data_loader+: {{ hold_out: 0 }},
        dataset_reader+: {{ training_margin: null }} }}""",
    "paragraphs": f"(import 'training_configs/hotpot_paragraphs.jsonnet') + {SELECTOR}"
    " + { train_data_path: 'fixtures/data/hotpot_train.json' }",
}
ARCHIVES = {
    "hotpot_bfr": f"{BFR} + {{ cues:: true }}",
    "hotpot_dfgn": f"(import 'fixtures/hotpot_dfgn.jsonnet') + {ANSWERING} + {HEAD}",
    "wikihop_bfr": f"(import 'fixtures/wikihop_bfr.jsonnet') + {ANSWERING}",
    "hotpot_cascade": f"{BFR} + {{ selector:: {{ type: 'cascade', archive: 'reranker' }} }}",
    "hotpot_classifier": f"""{BFR} + {{
        reasoner:: 'gat', selector:: {{ type: 'classifier', archive: 'paragraphs' }} }}""",
}
# Models that format 1 did not have.
ARCHIVES_SINCE_2 = {
    name: f"(import 'fixtures/{name}.jsonnet') + {NARROW} + {{ model+: {{ hidden_dim: 16 }} }}"
    for name in ("multi_hop", "wikihop_mentions")
}
ARCHIVES_SINCE_3 = {
    "multi_hop_adapters": ARCHIVES_SINCE_2["multi_hop"]
    + """ + { cues:: true, dataset_reader+: { option_cues: true, keep_sentences: 2 },
        model+: { option_cues: true, encoder+: { adapters: { rank: 2 } } } }"""
}
ARCHIVES_SINCE_4 = {
    "multi_hop_forms": ARCHIVES_SINCE_2["multi_hop"]
    + """ + { dataset_reader+: { whole_tokens: 200, prune_documents: false },
        model+: { forms: true, decoder+: { max_answer_tokens: 256 } } }"""
}
EVERY_ARCHIVE = ARCHIVES | ARCHIVES_SINCE_2 | ARCHIVES_SINCE_3 | ARCHIVES_SINCE_4
# Without dropout, the resumed run does not depend on torch's random numbers.
INTERRUPTED = f"""{BFR} + {{
    epochs:: 2,
    model+: {{
        encoder+: {{ config_overrides+: {{ hidden_dropout_prob: 0 }} }},
        reasoner+: {{ dropout: 0 }},
        head+: {{ dropout: 0 }},
    }},
    trainer+: {{ checkpointer: {{ type: 'mhqa', save_every_num_batches: 1,
        keep_most_recent_by_count: 1 }} }},
}}"""
STOP_AT_BATCH = 10


def train(name, source, *flags):
    Path(f"{name}.jsonnet").write_text(source)
    helpers.succeed("train", f"{name}.jsonnet", "-s", name, *flags)
    return Path(name, "model.tar.gz")


def data_of(name):
    """The training records too, so that some answers are right."""
    return f"fixtures/data/{'wikihop' if 'wikihop' in name else 'hotpot'}_*.json"


def reports(archive, scratch):
    """What each command that writes JSON says of an archive and its predictions."""
    data, lines = data_of("hotpot"), scratch / "lines.jsonl"
    helpers.predict(archive, data, "--output-file", lines)
    helpers.succeed("evaluate", archive, data, "--output-file", scratch / "evaluate.json")
    helpers.succeed("mhqa", "export", lines, scratch / "export.json")
    printed = {
        "score": (lines, data),
        "compare": (data, lines, lines, "--samples", 10),
        "analyze": (archive, data),
        "inspect": ("fixtures/hotpot_bfr.jsonnet", data),
    }
    texts = {name: helpers.succeed("mhqa", name, *args).out for name, args in printed.items()}
    texts |= {name: (scratch / f"{name}.json").read_text() for name in ("evaluate", "export")}
    return {name: json.loads(text) for name, text in texts.items()}


def features():
    """The pair features of one question, in their order."""
    question = helpers.parse_record(helpers.record())
    columns = pair_features(question.text, narrowed_pool(question)).columns
    return [[name, values.astype(float).tolist()] for name, values in columns.items()]


def interrupt(name):
    forward, calls = SpanAnsweringModel.forward, []

    def counted(self, **batch):
        calls.append(None)
        if len(calls) == STOP_AT_BATCH:
            raise RuntimeError("Interrupted")
        return forward(self, **batch)

    with mock.patch.object(SpanAnsweringModel, "forward", counted):
        with contextlib.suppress(RuntimeError):
            train(name, INTERRUPTED)
        assert len(calls) == STOP_AT_BATCH
    Path(name, "out.log").unlink()


def pack(target, *names):
    with tarfile.open(target, "w:gz") as members:
        for name in names:
            members.add(name)


def store_the_rest(target, outputs):
    interrupt("interrupted")
    pack(target / "checkpoint.tar.gz", "interrupted")
    resumed = train("interrupted", INTERRUPTED, "--recover")
    outputs["predictions"]["resumed"] = helpers.predict(resumed, data_of("hotpot"))
    outputs["reports"] = reports(target / "hotpot_bfr.tar.gz", Path.cwd())
    outputs["pair_features"] = features()
    names = {
        "registered": surface.registered_names(),
        "flags": surface.flags(),
    }
    (target / "names.json").write_text(json.dumps(names) + "\n")


def main():
    import_plugins()
    target = Path(__file__).resolve().parent / f"format_{bundle.FORMAT_VERSION}"
    target.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        helpers.succeed("mhqa", "init", ".")
        pack(target / "configs.tar.gz", "training_configs", "fixtures")
        for name, source in STAGES.items():
            train(name, source)
        outputs = {"torch": torch.__version__, "predictions": {}}
        sources = EVERY_ARCHIVE
        for name in sys.argv[1:] or sources:
            archive = shutil.copy(train(name, sources[name]), target / f"{name}.tar.gz")
            outputs["predictions"][name] = helpers.predict(archive, data_of(name))
        helpers.succeed("mhqa", "save", archive, "-o", "saved")
        pack(target / "saved.tar.gz", "saved")
        outputs["predictions"]["saved"] = helpers.predict("saved", data_of(name))
        if not sys.argv[1:]:
            store_the_rest(target, outputs)
    (target / "outputs.json.gz").write_bytes(gzip.compress(json.dumps(outputs).encode()))


if __name__ == "__main__":
    main()
