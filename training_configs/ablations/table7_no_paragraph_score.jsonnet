// Table 7, "- para".
(import '../hotpot_bfr.jsonnet') + {
  model+: { head+: { paragraph_score: false } },
}
