// What `make paper-ready` trains: a ready model goes on through all of HotpotQA, 2WikiMultihopQA
// and MuSiQue. For a GPU. See docs/reproducing.md.
local hub = 'hf://datasets/';
(import 'lib/experiment.libsonnet') + {
  start:: 'mhqa:base',
  // Our model-written questions about documents, so that it does not forget their forms of answer.
  written:: ['chains', 'look_alikes', 'public_services', 'software', 'terms', 'workplace'],
  encoder_lr:: 2e-5,
  new_layer_lr:: 2e-4,
  epochs:: 2,
  batch_size:: 16,
  accumulate:: 2,

  train_data_path: {
    hotpot: (import 'lib/hotpot_hub.libsonnet').train_data_path,
    '2wiki': hub + 'xanhho/2WikiMultihopQA/train.parquet',
    musique: hub + 'dgslibisey/MuSiQue/musique_ans_v1.0_train.jsonl',
  } + { [name]: $.root + 'benchmarks/written/' + name + '.jsonl' for name in $.written },
  validation_data_path: null,
  dataset_reader: { type: 'from_archive' },
  model: {
    type: 'from_archive',
    archive_file: $.start,
    encoder: {
      frozen_layers: null,
      config_overrides: { attention_probs_dropout_prob: 0.1, hidden_dropout_prob: 0.1 },
    },
  },
  data_loader+: {
    hold_out: 0.01,
    derive: { answer_removed: 0.08, sentence_removed: 0.03, name_changed: 0.03, lower_case: 0.05, untitled: 0.05 },
    // 2WikiMultihopQA is the largest, and made from templates.
    weights: { '2wiki': 0.5, musique: 2 } + { [name]: 3 for name in $.written },
  },
  trainer+: {
    validation_metric: '-loss',
    learning_rate_scheduler+: { warmup_share: 0.05 },
    checkpointer+: { save_every_num_batches: 1000 },
    callbacks+: [{ type: 'calibrate_confidence', unanswerable_share: 0.2 }],
  },
}
