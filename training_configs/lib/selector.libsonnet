// A selector's own training run. Its archive is then named in a reader's `selector`.
(import 'experiment.libsonnet') + {
  encoder_lr:: 3e-5,

  train_data_path: self.sample('hotpot_train.json'),
  validation_data_path: self.sample('hotpot_dev.json'),
  trainer+: { validation_metric: '+selection_em' },
}
