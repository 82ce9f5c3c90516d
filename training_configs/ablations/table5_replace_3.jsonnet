// Table 5, "r/p 3 layers".
(import '../hotpot_bfr.jsonnet') + {
  model+: { reasoner+: { full_layers: 3 } },
}
