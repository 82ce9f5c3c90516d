// WikiHop by the mention_choice model, whose encoder must have been tuned on SQuAD 2.
(import 'experiment.libsonnet') + {
  reasoner:: 'bfr',
  batch_size:: 1,
  accumulate:: 4,

  train_data_path: self.sample('wikihop_train.json'),
  validation_data_path: self.sample('wikihop_dev.json'),
  dataset_reader+: { type: 'wikihop_mentions', graph: { type: 'links' } },
  model+: {
    type: 'mention_choice',
    encoder+: { frozen: $.frozen, gradient_checkpointing: !$.frozen },
    reasoner: { type: $.reasoner } + (import 'typed.libsonnet')($.reasoner),
  },
  trainer+: {
    validation_metric: '+accuracy',
    optimizer+: { parameter_groups+: [[['mention_weights'], { lr: 2e-2 }]] },
  },
}
