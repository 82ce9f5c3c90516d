// What `make best-cpu` trains: hotpot_bfr_cpu.jsonnet with an encoder twice as deep. docs/results.md
// scores the whole and compares training contexts. The cues and the threshold have no such table.
(import 'hotpot_bfr_cpu.jsonnet') + {
  encoder:: 'deepset/roberta-base-squad2',
  encoder_lr:: 3e-5,
  batch_size:: 4,
  cues:: true,

  dataset_reader+: { training_context: 'selected' },
  model+: { encoder+: { frozen_layers: 4 }, decoder: { support_threshold: 0.6 } },
}
