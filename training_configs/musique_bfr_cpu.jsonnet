// MuSiQue-Ans, whose chains have two to four paragraphs.
(import '2wiki_bfr_cpu.jsonnet') + {
  selector+:: { weights: 'musique' },

  train_data_path: self.sample('musique_train.jsonl'),
  validation_data_path: self.sample('musique_dev.jsonl'),
  dataset_reader+: { type: 'musique' },
}
