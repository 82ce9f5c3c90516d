// What `make best-cpu` trains: the choices that measured best (docs/results.md), with an encoder
// twice as deep as hotpot_bfr_cpu.jsonnet's.
(import 'hotpot_bfr_cpu.jsonnet') + {
  encoder:: 'deepset/roberta-base-squad2',
  encoder_lr:: 4e-5,

  dataset_reader+: { training_context: 'selected' },
  model+: { encoder+: { frozen_layers: 4 } },
}
