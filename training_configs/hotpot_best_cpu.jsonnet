// The most accurate pipeline for two cores. `make best-cpu` trains the re-ranker, then this.
(import 'hotpot_bfr_cpu.jsonnet') + {
  encoder:: 'deepset/roberta-base-squad2',
  selector:: { type: 'cascade', archive: 'runs/reranker/model.tar.gz' },
  encoder_lr:: 4e-5,

  model+: { encoder+: { frozen_layers: 4 } },
}
