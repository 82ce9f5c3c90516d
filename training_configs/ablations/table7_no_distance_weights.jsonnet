// Table 7, "- dist".
(import '../hotpot_bfr.jsonnet') + {
  dataset_reader+: { graph+: { distance_weights: false } },
}
