// The papers' first stage with a small encoder, for two cores.
(import 'lib/selector.libsonnet') + (import 'lib/cpu.libsonnet') + {
  encoder:: 'cross-encoder/ms-marco-MiniLM-L6-v2',
  batch_size:: 4,

  dataset_reader+: { type: 'paragraphs', max_tokens: 128, max_distractors: 3 },
  model+: { type: 'paragraph_classifier' },
}
