// DFGN as its paper trains it (Qiu et al.), with unstated values from its code. For a GPU.
// hotpot_paragraphs.jsonnet comes first. See docs/dfgn.md.
(import 'lib/hotpot.libsonnet') + (import 'lib/hotpot_hub.libsonnet')
+ (import 'lib/dfgn_paper.libsonnet') + {
  encoder:: 'google-bert/bert-base-uncased',
  frozen:: true,
  head:: 'cascade',
  selector:: { type: 'classifier', archive: 'runs/paragraphs/model.tar.gz', threshold: 0.1 },
  new_layer_lr:: 1e-4,
  epochs:: 30,
  batch_size:: 32,

  dataset_reader+: {
    recognizer: { type: 'spacy', model: 'en_core_web_sm' },
    graph+: if $.graph == 'entities' then { max_mentions: 40 } else {},
    training_context: 'gold_and_distractor',
    max_windows: 1,
    max_sentences: 25,
    show_titles: false,
    title_entities: false,
  },
  model+: { decoder: { support: 'threshold', max_answer_tokens: 16 } },
  trainer+: { optimizer+: { weight_decay: 0 }, learning_rate_scheduler: null },
}
