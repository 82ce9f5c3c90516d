// Table 5, "r/p 1 layer".
(import '../hotpot_bfr.jsonnet') + {
  model+: { reasoner+: { full_layers: 1 } },
}
