// The last stage of a ready model: yes or no in whole passages, some of the rest again, and the
// confidence. See docs/models.md.
(import 'ready_forms.libsonnet') + {
  seed:: 14,
  batch_size:: 6,
  encoder_lr:: 3e-4,
  local of_yes_no(value) = { [name + '_yes_no']: value(name) for name in $.folders },
  local sources = super.train_data_path,
  train_data_path: of_yes_no(function(name) $.converted + name + '_yes_no.jsonl') + {
    [name]: sources[name]
    for name in std.objectFields(sources)
    if !std.member(['strategyqa', 'condaqa', 'doc2dial', 'tatqa'], name)
  },
  model+: { support_weight: 3, type_weight: 3 },
  data_loader+: {
    corpus+: of_yes_no(function(name) $.folder_root + name + '/documents'),
    derive+: { sentence_removed: { hotpot: 0.03 } },
    local shares = of_yes_no(function(name) 1) + $.of_folders(0.16) + {
      [name]: 0.4
      for name in $.written
    } + { hotpot: 0.1, hotpot_gold_only: 0.1, '2wiki': 0.12, musique: 0.15, boolq: 0.7, both: 0.08 },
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
