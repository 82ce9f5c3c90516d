// The last stage of a ready model: the folders again, the model-written records, and the confidence.
(import 'ready_forms.libsonnet') + {
  // How much of the mixture the one epoch takes.
  portion:: 1,
  seed:: 14,
  written:: ['chains', 'look_alikes', 'public_services', 'software', 'terms', 'workplace'],
  // The search's own models never saw these either.
  held_out_folders:: ['civicactions', 'laboratory', 'prometheus'],
  of_held_out(value):: { [name]: value for name in $.held_out_folders },

  train_data_path+: {
    [name]: $.root + 'benchmarks/written/' + name + '.jsonl'
    for name in $.written + ['held_out']
  } + {
    [name]: $.folder_root + name + '/questions.jsonl'
    for name in $.held_out_folders
  } + { hotpot_by_paragraph: $.data + '/hotpot_train_no_sentence_labels.jsonl.gz' },
  dataset_reader+: { selector: { min_chance: 0.05 } },
  model+: {
    decoder: {
      max_answer_tokens: 256,
      answerable_shift: 0,
      min_answerable_retrieved: null,
    },
  },
  data_loader+: {
    corpus+: { [name]: $.folder_root + name + '/documents' for name in $.held_out_folders },
    hold_out: $.held_out_folders + ['held_out', 'hotpot_by_paragraph'],
    derive+: {
      one_hop: $.of_folders(0.05),
      answer_removed: $.of_folders(0.04) + { hotpot: 0.06, '2wiki': 0.06 },
      sentence_removed: { hotpot: 0.03 },
    },
    local shares = $.of_folders(1) + { [name]: 1 for name in $.written } + {
      hotpot: 0.17, hotpot_gold_only: 0.2, '2wiki': 0.22, musique: 0.4, boolq: 0.5,
      strategyqa: 0.1, condaqa: 0.03, both: 0.06, tatqa: 0.1, doc2dial: 0,
    },
    weights: { [name]: shares[name] * $.portion for name in std.objectFields(shares) },
  },
  trainer+: {
    callbacks+: [{
      type: 'calibrate_confidence',
      unanswerable_share: 0.2,
      derive: { answer_removed: { hotpot_by_paragraph: 0.25 }, sentence_removed: { hotpot_by_paragraph: 0.1 } },
    }],
  },
}
