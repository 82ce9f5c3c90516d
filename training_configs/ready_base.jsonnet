// The first stage of mhqa:base, on Wikipedia. See docs/models.md.
(import 'lib/ready.libsonnet') + {
  encoder:: 'deepset/roberta-base-squad2',
  frozen_layers:: 4,
  dataset_reader+: { keep_evidence: 0.02 },
}
