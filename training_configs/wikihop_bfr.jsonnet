// Longformer-base with BFR-Graph, for a GPU. The encoder's rate, warm-up and batch are those of the
// baseline of Beltagy et al. Unlike it, new layers have a rate of their own, gradients are clipped,
// and validation comes after each epoch, not every 250 updates.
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
