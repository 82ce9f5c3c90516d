// The papers' first stage: BERT classifies each (question, paragraph). For a GPU.
// The rate and the epochs are those of DFGN's code; three questions make about its batch of 32.
// That code reads 128 tokens of each pair, where this reads up to 512 (dataset_reader.max_tokens).
(import 'lib/selector.libsonnet') + (import 'lib/hotpot_hub.libsonnet') + {
  encoder:: 'google-bert/bert-base-cased',
  encoder_lr:: 5e-5,
  epochs:: 3,
  batch_size:: 3,

  dataset_reader+: { type: 'paragraphs' },
  model+: { type: 'paragraph_classifier' },
}
