// BFR-Graph as its paper trains it (Huang and Yang, Appendix A). For a GPU.
// Two stages come first: squad.jsonnet and hotpot_paragraphs.jsonnet. See docs/bfr.md.
(import 'lib/hotpot.libsonnet') + (import 'lib/hotpot_hub.libsonnet') + {
  encoder:: 'FacebookAI/roberta-large',
  squad_archive:: 'runs/squad/model.tar.gz',
  selector:: { type: 'classifier', archive: 'runs/paragraphs/model.tar.gz', num_paragraphs: 3 },
  encoder_lr:: 1e-5,
  new_layer_lr:: 1e-5,
  // The paper gives no batch size or epoch count. These are ours.
  epochs:: 4,
  batch_size:: 8,
  accumulate:: 2,

  dataset_reader+: {
    recognizer: { type: 'spacy', model: 'en_core_web_sm' },
    title_entities: false,
    title_answers: false,
    max_windows: 1,
    max_sentences: 30,
  },
  model+: {
    encoder+: { squad_archive: $.squad_archive },
    bi_attention: { hidden_dim: 1024, residual: false },
    reasoner+: if std.member(['bfr', 'gat'], $.reasoner)
    then { update: 'self_loop', update_tokens: false } else {},
    head+: if $.head == 'multi_score' then { literal: true } else {},
    decoder: { support: 'threshold' },
  },
  trainer+: { learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 1000 } },
}
