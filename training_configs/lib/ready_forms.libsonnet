// The second stage of a ready model: documents, and every form of answer. See docs/models.md.
(import 'experiment.libsonnet') + {
  start:: error 'Set `start` to the model of the stage before.',
  // It has the public data sets. The folders with their questions lie beside it.
  data:: std.extVar('MHQA_DATA'),
  folder_root:: $.data + '/../folders/train/',
  // What `benchmarks.ready_data` wrote.
  converted:: $.root + 'runs/ready-data/',
  folders:: [
    'benefits', 'carpentries', 'cooperative', 'course', 'hardware', 'homebrew', 'kubernetes',
    'operations', 'rules', 'site_policy', 'sourcegraph',
  ],
  // They fit the confidence. The search's own models never saw these either.
  held_out_folders:: ['civicactions', 'laboratory', 'prometheus'],
  written:: ['chains', 'look_alikes', 'public_services', 'software', 'terms', 'workplace'],
  of_folders(value):: { [name]: value for name in $.folders },
  // How much of the mixture the one epoch takes.
  portion:: 1,
  encoder_lr:: 4e-4,
  new_layer_lr:: 5e-4,

  train_data_path: {
    [name]: $.folder_root + name + '/questions.jsonl'
    for name in $.folders + $.held_out_folders
  } + {
    [name]: $.root + 'benchmarks/written/' + name + '.jsonl'
    for name in $.written + ['held_out']
  } + {
    [name]: $.converted + name + '.jsonl'
    for name in ['strategyqa', 'condaqa', 'doc2dial', 'tatqa', 'both']
  } + {
    hotpot: $.data + '/hotpot_train.jsonl.gz',
    hotpot_gold_only: $.data + '/hotpot_train_gold_text_only.jsonl.gz',
    hotpot_by_paragraph: $.data + '/hotpot_train_no_sentence_labels.jsonl.gz',
    '2wiki': $.data + '/2wiki_train.jsonl.gz',
    musique: $.data + '/musique_train.jsonl.gz',
    boolq: $.data + '/boolq_train.jsonl.gz',
  },
  validation_data_path: null,
  dataset_reader: { type: 'from_archive', prune_documents: false, selector: { min_chance: 0.05 } },
  model: {
    type: 'from_archive',
    archive_file: $.start,
    forms: true,
    encoder: { adapters: { rank: 16, alpha: 32, int8: true } },
    decoder: { max_answer_tokens: 256, answerable_shift: 0, min_answerable_retrieved: null },
  },
  data_loader+: {
    corpus: { [name]: $.folder_root + name + '/documents' for name in $.folders + $.held_out_folders },
    hold_out: $.held_out_folders + ['held_out', 'hotpot_by_paragraph'],
    derive: {
      one_hop: $.of_folders(0.08),
      answer_removed: $.of_folders(0.05) + { hotpot: 0.06, '2wiki': 0.06 },
      sentence_removed: { hotpot: 0.03, tatqa: 0.15, doc2dial: 0.1 },
      name_changed: $.of_folders(0.1) + { hotpot: 0.03 },
      lower_case: { hotpot: 0.1 },
      untitled: { hotpot: 0.05 },
    },
    local shares = $.of_folders(1) + { [name]: 1 for name in $.written } + {
      hotpot: 0.28, hotpot_gold_only: 0.3, '2wiki': 0.3, musique: 0.5, boolq: 1,
      strategyqa: 0.4, condaqa: 0.1, both: 0.2, tatqa: 0.4, doc2dial: 0.4,
    },
    weights: { [name]: shares[name] * $.portion for name in std.objectFields(shares) },
  },
  trainer+: {
    validation_metric: '-loss',
    optimizer+: {
      parameter_groups: [
        [['encoder\\.transformer\\.'], { lr: $.encoder_lr }],
        [['pretrained_scorer\\.'], { lr: 5e-5 }],
        [['cue_scorer\\.'], { lr: 3e-3 }],
      ],
    },
    learning_rate_scheduler+: { warmup_share: 0.04 },
    checkpointer+: { save_every_num_batches: 400 },
  },
}
