// The multi_hop model: a chain of one to four paragraphs among rivals, and "no answer".
(import 'experiment.libsonnet') + {
  reasoner:: 'bfr',
  selector:: { type: 'beam', num_paragraphs: 4 },
  cues:: false,

  train_data_path: self.sample('hotpot_train.json'),
  validation_data_path: self.sample('hotpot_dev.json'),
  dataset_reader+: {
    type: 'multi_hop',
    selector: $.selector,
    graph: if $.reasoner == 'dfgn' then { type: 'entities', link_lone_question: true } else { type: 'links' },
    cues: $.cues,
  },
  model+: {
    type: 'multi_hop',
    encoder+: { frozen: $.frozen },
    reasoner: { type: $.reasoner } + (import 'typed.libsonnet')($.reasoner),
    decoder: {},
    cues: $.cues,
  },
  trainer+: {
    validation_metric: '+f1',
    optimizer+: { parameter_groups+: if $.cues then [[['cue_scorer\\.'], { lr: 2e-2 }]] else [] },
  },
}
