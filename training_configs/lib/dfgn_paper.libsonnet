// DFGN's layers as its paper and code size them.
{
  reasoner:: 'dfgn',

  model+: {
    bi_attention: { hidden_dim: 300, residual: false, dropout: 0.3 },
    reasoner+: if $.reasoner == 'dfgn' then { residual: false, dropout: 0.3, graph_dropout: 0.5 } else {},
  },
}
