// Makes hotpot_bfr.jsonnet, or one of its ablations, train in a minute on stored encoder states.
// The graph, the update and the head stay the paper's. See docs/reproducing.md.
{
  encoder:: 'deepset/tinyroberta-squad2',
  frozen:: true,
  squad_archive:: null,
  selector:: { type: 'pairs', num_paragraphs: 3 },
  new_layer_lr:: 1e-3,
  accumulate:: 1,

  model+: { bi_attention+: { hidden_dim: 128 }, head+: { hidden_dim: 128 } },
  trainer+: { learning_rate_scheduler: { type: 'linear_with_warmup_share', warmup_share: 0.1 } },
}
