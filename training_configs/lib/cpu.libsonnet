// What makes a step cheap on two cores. The embeddings and two layers stay as they are, and
// without attention dropout torch can use its fused attention kernel.
{
  model+: {
    encoder+: { frozen_layers: 2, config_overrides: { attention_probs_dropout_prob: 0.0 } },
  },
}
