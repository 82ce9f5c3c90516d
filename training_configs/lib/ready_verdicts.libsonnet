// The third stage of a ready model: yes or no, from the deciding sentences alone. Among other
// questions and in whole passages, the encoder never starts to learn this. See docs/models.md.
(import 'ready_forms.libsonnet') + {
  epochs:: 2,
  batch_size:: 16,
  encoder_lr:: 5e-4,
  train_data_path: $.converted + 'deciding.jsonl',
  // Every sentence here is evidence, which would teach the wrong thing.
  model+: { support_weight: 0 },
  data_loader: { type: 'mhqa', batch_size: $.batch_size, seed: $.seed },
}
