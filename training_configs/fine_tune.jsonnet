// Trains a finished model further on your own records. Set train_data_path; see docs/models.md.
(import 'lib/experiment.libsonnet') + {
  // A ready model, or any archive.
  start:: 'mhqa:base',
  // A folder, file or index, for records that come without their paragraphs.
  corpus:: null,
  epochs:: 2,
  batch_size:: 4,
  encoder_lr:: 2e-4,
  new_layer_lr:: 2e-4,

  train_data_path: self.sample('hotpot_train.json'),
  validation_data_path: null,
  dataset_reader: { type: 'from_archive' },
  model: {
    type: 'from_archive',
    archive_file: $.start,
    encoder: { adapters: { rank: 16, alpha: 32, int8: true } },
  },
  data_loader+: {
    corpus: $.corpus,
    // Records that all have an answer would teach the model never to say that there is none.
    derive: { sentence_removed: 0.15 },
    // The confidence is fitted again on these, before the last epoch trains on them too.
    hold_out: 0.25,
    hold_out_rejoins: true,
  },
  trainer+: {
    validation_metric: '-loss',
    callbacks+: [{
      type: 'calibrate_confidence',
      unanswerable_share: 0.15,
      derive: { sentence_removed: 0.5 },
      required: false,
    }],
  },
}
