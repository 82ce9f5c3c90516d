// The choices that measured best (docs/results.md), with a large encoder. For a GPU.
(import 'lib/hotpot.libsonnet') + (import 'lib/hotpot_hub.libsonnet') + {
  encoder:: 'deepset/roberta-large-squad2',
  encoder_lr:: 1.5e-5,
  epochs:: 3,
  batch_size:: 16,
  accumulate:: 2,

  dataset_reader+: { training_context: 'selected' },
}
