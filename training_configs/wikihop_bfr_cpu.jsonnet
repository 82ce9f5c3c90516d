// BFR-Graph over a small frozen encoder, for two cores and little data.
(import 'lib/wikihop.libsonnet') + {
  encoder:: 'sentence-transformers/all-MiniLM-L6-v2',
  frozen:: true,
  reasoner:: 'bfr',
  epochs:: 3,

  model+: { encoder+: { tokens_per_pass: 2048 } },
}
