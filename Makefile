PYTHON ?= python3
BIN := .venv/bin
ALLENNLP := ALLENNLP_LOG_LEVEL=WARNING $(BIN)/allennlp
TRAIN_DATA = '{"train_data_path": "$(MHQA_DATA)/hotpot_train.jsonl.gz", "validation_data_path": null}'
# A run that was interrupted goes on from its last checkpoint.
RECOVER = $(if $(wildcard $(@D)/model_state_*.th),--recover,--force)

.PHONY: setup demo test lint best-cpu

setup: .venv/installed

.venv/installed: pyproject.toml setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(ALLENNLP) train training_configs/demo.jsonnet -s runs/demo --force
	$(ALLENNLP) mhqa explain runs/demo fixtures/data/hotpot_dev.json --print -o runs/demo/report.html

test: setup
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

best-cpu: runs/best-cpu/model.tar.gz

runs/best-cpu/model.tar.gz: | setup
	@test -f "$(MHQA_DATA)/hotpot_train.jsonl.gz" || \
		{ echo "Set MHQA_DATA to a folder that holds hotpot_train.jsonl.gz." >&2; exit 1; }
	$(ALLENNLP) train training_configs/hotpot_best_cpu.jsonnet -s $(@D) $(RECOVER) -o $(TRAIN_DATA)
