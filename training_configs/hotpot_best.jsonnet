// Our defaults with a large encoder, on all of HotpotQA. For a GPU.
// hotpot_reranker.jsonnet comes first. See docs/selection.md.
(import 'lib/hotpot.libsonnet') + (import 'lib/hotpot_hub.libsonnet') + {
  encoder:: 'deepset/roberta-large-squad2',
  selector:: { type: 'cascade', archive: 'runs/reranker/model.tar.gz' },
  encoder_lr:: 1.5e-5,
  epochs:: 3,
  batch_size:: 16,
  accumulate:: 2,
}
