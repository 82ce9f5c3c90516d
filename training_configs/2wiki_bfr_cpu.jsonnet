// 2WikiMultihopQA, whose chains have two or four paragraphs.
(import 'hotpot_bfr_cpu.jsonnet') + {
  selector:: { type: 'pairs', weights: '2wiki', num_paragraphs: 4 },

  train_data_path: self.sample('2wiki_train.json'),
  validation_data_path: self.sample('2wiki_dev.json'),
  dataset_reader+: { type: '2wiki', training_context: 'gold_and_distractor' },
  model+: { decoder: { support: 'at_least_two' } },
  trainer+: { validation_metric: ['+f1', '+sp_f1'] },
}
