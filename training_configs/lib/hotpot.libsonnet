// Our defaults for HotpotQA. The data paths name the embedded sample until you replace them.
(import 'reasoning.libsonnet') + {
  head:: 'multi_score',
  selector:: { type: 'pairs' },

  train_data_path: self.sample('hotpot_train.json'),
  validation_data_path: self.sample('hotpot_dev.json'),
  dataset_reader+: { type: 'hotpot', selector: $.selector },
  model+: { type: 'span_answering', head: { type: $.head } },
  trainer+: { validation_metric: '+joint_f1' },
}
