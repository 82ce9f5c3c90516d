// The ready models' first stage. See docs/models.md.
(import 'multi_hop.libsonnet') + {
  selector:: { type: 'beam', num_paragraphs: 5, min_chance: 0.03 },
  cues:: true,
  batch_size:: 6,
  encoder_lr:: 3e-4,
  // The folder with the five training files.
  data:: std.extVar('MHQA_DATA'),
  frozen_layers:: 0,

  train_data_path: {
    hotpot: $.data + '/hotpot_train.jsonl.gz',
    hotpot_by_paragraph: $.data + '/hotpot_train_no_sentence_labels.jsonl.gz',
    hotpot_gold_only: $.data + '/hotpot_train_gold_text_only.jsonl.gz',
    '2wiki': $.data + '/2wiki_train.jsonl.gz',
    musique: $.data + '/musique_train.jsonl.gz',
  },
  validation_data_path: null,
  dataset_reader+: {
    option_cues: true,
    // The pair scorer knows only Wikipedia, so "no answer" must not lean on it.
    pair_fit: false,
    training_keep_sentences: [0, 2, 3, 3, 4, 4, 5],
    // For prediction. Chosen on dev records 501 to 900.
    keep_sentences: 3,
    keep_chance: 0.15,
    keep_evidence: 0.08,
    whole_tokens: 200,
  },
  model+: {
    option_cues: true,
    // Chosen on dev records 501 to 900; see docs/results.md.
    decoder+: { answerable_shift: -0.6, min_answerable_retrieved: 0.15 },
    encoder+: {
      adapters: { rank: 16, alpha: 32, int8: true },
      frozen_layers: $.frozen_layers,
      config_overrides: { attention_probs_dropout_prob: 0.0, hidden_dropout_prob: 0.0 },
    },
  },
  data_loader+: {
    hold_out: 0.04,
    writer: { writer: 'google/flan-t5-base', answerer: 'deepset/roberta-base-squad2' },
    derive: {
      lower_case: 0.12,
      untitled: 0.06,
      retrieved: 0.08,
      one_hop: 0.2,
      'written retrieved': 0.4,
      'written retrieved sentence_removed': 0.1,
      answer_removed: 0.06,
      sentence_removed: 0.03,
      name_changed: 0.03,
      hop_removed: 0.01,
    },
    weights: { musique: 1.5 },
  },
  trainer+: {
    optimizer+: {
      parameter_groups: [
        [['encoder\\.transformer\\.'], { lr: $.encoder_lr }],
        [['pretrained_scorer\\.'], { lr: 5e-5 }],
      ] + super.parameter_groups[1:],
    },
    learning_rate_scheduler+: { warmup_share: 0.05 },
    callbacks+: [{
      type: 'calibrate_confidence',
      derive: {
        'written retrieved': 1,
        'written retrieved sentence_removed': 0.25,
        answer_removed: 0.3,
        sentence_removed: 0.1,
        name_changed: 0.1,
      },
    }],
  },
}
