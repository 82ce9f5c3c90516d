// Our defaults for HotpotQA. The data paths name the embedded sample until you replace them.
(import 'reasoning.libsonnet') + {
  head:: 'multi_score',
  selector:: { type: 'pairs' },
  cues:: false,
  // Each cue has few weights, which must grow to whole logits.
  cue_lr:: 2e-2,

  train_data_path: self.sample('hotpot_train.json'),
  validation_data_path: self.sample('hotpot_dev.json'),
  dataset_reader+: { type: 'hotpot', selector: $.selector, title_answers: true, [if $.cues then 'cues']: true },
  model+: { type: 'span_answering', head: { type: $.head }, complete_paths: true, [if $.cues then 'cues']: true },
  trainer+: {
    validation_metric: '+joint_f1',
    optimizer+: { parameter_groups+: if $.cues then [[['cue_scorer\\.'], { lr: $.cue_lr }]] else [] },
  },
}
