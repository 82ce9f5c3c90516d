// The BFR-Graph paper's Table 4, "- bfr&ws&ms": a typical two-layer GNN.
{
  reasoner:: 'gat',
  dataset_reader+: { graph+: { entity_weights: false, distance_weights: false } },
  // Without multi-score, the graph reaches the answer the traditional way: through the tokens.
  model+: { reasoner+: { update_tokens: true }, head+: { sentence_score: false, paragraph_score: false } },
}
