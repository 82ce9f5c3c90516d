// Table 7, "- sent&para".
(import '../hotpot_bfr.jsonnet') + {
  // Without multi-score, the graph reaches the answer the traditional way: through the tokens.
  model+: { reasoner+: { update_tokens: true }, head+: { sentence_score: false, paragraph_score: false } },
}
