// WikiHop with a frozen span checkpoint, for two cores and little data. See docs/wikihop.md.
(import 'lib/mentions.libsonnet') + {
  encoder:: 'deepset/tinyroberta-squad2',
  frozen:: true,
  epochs:: 3,

  model+: { encoder+: { tokens_per_pass: 2048 } },
}
