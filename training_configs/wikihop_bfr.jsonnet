// Longformer-base with BFR-Graph, trained as Beltagy et al. train their baseline. For a GPU.
// Name WikiHop's train.json and dev.json with --overrides. See docs/wikihop.md.
(import 'lib/wikihop.libsonnet') + {
  encoder:: 'allenai/longformer-base-4096',
  encoder_lr:: 3e-5,
  epochs:: 5,
  accumulate:: 32,

  train_data_path: 'wikihop/train.json',
  validation_data_path: 'wikihop/dev.json',
  dataset_reader+: { max_tokens: 4096, recognizer: { type: 'spacy', model: 'en_core_web_sm' } },
  model+: { reasoner+: if std.member(['bfr', 'gat'], $.reasoner) then { update: 'self_loop' } else {} },
  trainer+: {
    optimizer+: { betas: [0.9, 0.98] },
    learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 200 },
  },
}
