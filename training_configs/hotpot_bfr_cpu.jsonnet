// BFR-Graph with our defaults and a small encoder, for two cores.
(import 'lib/hotpot.libsonnet') + (import 'lib/cpu.libsonnet') + {
  encoder:: 'deepset/tinyroberta-squad2',
  reasoner:: 'bfr',
}
