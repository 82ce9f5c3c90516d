// The multi_hop model on all of HotpotQA, with a large encoder. For a GPU. Not yet run.
(import 'lib/multi_hop.libsonnet') + (import 'lib/abstaining.libsonnet') + (import 'lib/hotpot_hub.libsonnet') + {
  encoder:: 'deepset/roberta-large-squad2',
  selector:: { type: 'beam', num_paragraphs: 6 },
  encoder_lr:: 1.5e-5,
  new_layer_lr:: 5e-4,
  epochs:: 3,
  accumulate:: 4,

  data_loader+: { hold_out: 0.01 },
}
