// Table 5, "r/p 4 layers".
(import '../hotpot_bfr.jsonnet') + {
  model+: { reasoner+: { full_layers: 4 } },
}
