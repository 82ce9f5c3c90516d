// Table 7, "- ent".
(import '../hotpot_bfr.jsonnet') + {
  dataset_reader+: { graph+: { entity_weights: false } },
}
