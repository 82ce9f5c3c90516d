// Table 5, "r/p 2 layers".
(import '../hotpot_bfr.jsonnet') + {
  model+: { reasoner+: { full_layers: 2 } },
}
