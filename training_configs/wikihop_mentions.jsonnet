// The mention_choice model on all of WikiHop, with a large encoder. For a GPU. Not yet run.
// Name WikiHop's train.json and dev.json with --overrides.
(import 'lib/mentions.libsonnet') + {
  encoder:: 'deepset/roberta-large-squad2',
  encoder_lr:: 1.5e-5,
  new_layer_lr:: 5e-4,
  epochs:: 3,
  accumulate:: 32,

  train_data_path: 'wikihop/train.json',
  validation_data_path: 'wikihop/dev.json',
  model+: { hidden_dim: 128, dropout: 0.1 },
}
