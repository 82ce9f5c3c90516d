// The chain re-ranker of the `cascade` selector. Small enough for two cores.
(import 'lib/selector.libsonnet') + (import 'lib/cpu.libsonnet') + {
  encoder:: 'cross-encoder/ms-marco-MiniLM-L6-v2',
  encoder_lr:: 5e-5,

  train_data_path: (import 'lib/hotpot_hub.libsonnet').train_data_path,
  validation_data_path: null,
  dataset_reader+: { type: 'chains', num_chains: 3, max_tokens: 256, training_margin: 5.0 },
  // The weight and the margin are fitted on these records, which are not trained on.
  data_loader+: { hold_out: 500 },
  model+: { type: 'chain_reranker' },
  trainer+: { callbacks+: [{ type: 'calibrate_reranker', max_share: 0.35 }] },
}
