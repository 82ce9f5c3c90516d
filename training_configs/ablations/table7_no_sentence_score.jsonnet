// Table 7, "- sent".
(import '../hotpot_bfr.jsonnet') + {
  model+: { head+: { sentence_score: false } },
}
