// Table 7, "- ent&dist".
(import '../hotpot_bfr.jsonnet') + {
  dataset_reader+: { graph+: { entity_weights: false, distance_weights: false } },
}
