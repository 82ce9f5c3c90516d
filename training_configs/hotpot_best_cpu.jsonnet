// What `make best-cpu` trains: the choices that measured best (docs/results.md), with an encoder
// twice as deep as hotpot_bfr_cpu.jsonnet's.
(import 'hotpot_bfr_cpu.jsonnet') + {
  encoder:: 'deepset/roberta-base-squad2',
  encoder_lr:: 3e-5,
  batch_size:: 4,
  cues:: true,

  dataset_reader+: { training_context: 'selected' },
  model+: { encoder+: { frozen_layers: 4 }, decoder: { support_threshold: 0.6 } },
}
