PYTHON ?= python3
BIN := .venv/bin
ALLENNLP := ALLENNLP_LOG_LEVEL=WARNING $(BIN)/allennlp
TRAIN_DATA = '{"train_data_path": "$(MHQA_DATA)/hotpot_train.jsonl.gz", "validation_data_path": null}'
# A run that was interrupted goes on from its last checkpoint.
RECOVER = $(if $(wildcard $(@D)/model_state_*.th),--recover,--force)

.PHONY: setup demo test test-ready lint best-cpu ready-base ready-tiny paper paper-wikihop paper-ready

setup: .venv/installed

.venv/installed: pyproject.toml setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(ALLENNLP) train training_configs/demo.jsonnet -s runs/demo --force
	$(ALLENNLP) mhqa explain mhqa:base fixtures/data/folder_questions.jsonl --corpus fixtures/documents --print -o runs/demo/report.html

test: setup
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-ready: setup
	MHQA_TEST_DOWNLOADS=1 $(BIN)/pytest -rs tests/test_ready_models.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# ARGS takes the options that `python -m benchmarks.paper --help` lists.
paper: setup
	$(BIN)/python -m benchmarks.paper hotpot $(ARGS)

paper-wikihop paper-ready: paper-%: setup
	$(BIN)/python -m benchmarks.paper $* $(ARGS)

best-cpu: runs/best-cpu/model.tar.gz

runs/best-cpu/model.tar.gz: | setup
	@test -f "$(MHQA_DATA)/hotpot_train.jsonl.gz" || \
		{ echo "Set MHQA_DATA to a folder that holds hotpot_train.jsonl.gz." >&2; exit 1; }
	$(ALLENNLP) train training_configs/hotpot_best_cpu.jsonnet -s $(@D) $(RECOVER) -o $(TRAIN_DATA)

ready-base ready-tiny: ready-%: runs/ready-%-final/model.tar.gz
	$(ALLENNLP) mhqa save $< --adapters $(if $(filter base,$*),--rank 48) -o mhqa_plugin/storage/ready/$*

# Four stages, each from the one before.
.SECONDARY:
runs/ready-%-final/model.tar.gz: runs/ready-%-verdicts/model.tar.gz
	$(ALLENNLP) train training_configs/ready_$*_final.jsonnet -s $(@D) $(RECOVER)

runs/ready-%-verdicts/model.tar.gz: runs/ready-%-forms/model.tar.gz
	$(ALLENNLP) train training_configs/ready_$*_verdicts.jsonnet -s $(@D) $(RECOVER)

runs/ready-%-forms/model.tar.gz: runs/ready-%/model.tar.gz | runs/ready-data
	$(ALLENNLP) train training_configs/ready_$*_forms.jsonnet -s $(@D) $(RECOVER)

runs/ready-base/model.tar.gz runs/ready-tiny/model.tar.gz: runs/ready-%/model.tar.gz: | setup
	@test -d "$(MHQA_DATA)" || { echo "Set MHQA_DATA to the folder of training files." >&2; exit 1; }
	$(ALLENNLP) train training_configs/ready_$*.jsonnet -s $(@D) $(RECOVER)

runs/ready-data: | setup
	$(BIN)/python -m benchmarks.ready_data "$(MHQA_DATA)" $@
