// Our defaults for WikiHop and MedHop. The data paths name the embedded sample until you replace them.
(import 'reasoning.libsonnet') + {
  // A context is thousands of tokens, so batches are accumulated.
  batch_size:: 1,
  accumulate:: 4,

  train_data_path: self.sample('wikihop_train.json'),
  validation_data_path: self.sample('wikihop_dev.json'),
  dataset_reader+: {
    type: 'wikihop',
    graph+: { link_lone_question: true } + if $.graph == 'entities' then { max_mentions: 2000 } else {},
  },
  model+: { type: 'candidate_choice', encoder+: { gradient_checkpointing: !$.frozen } },
  trainer+: { validation_metric: '+accuracy' },
}
