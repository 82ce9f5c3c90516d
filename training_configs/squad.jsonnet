// BFR-Graph's SQuAD stage, with allennlp-models' reader and model. For a GPU.
// The paper gives no settings for it, so these are ours. Download SQuAD 1.1's two files first.
{
  encoder:: 'FacebookAI/roberta-large',

  train_data_path: 'train-v1.1.json',
  validation_data_path: 'dev-v1.1.json',
  vocabulary: { type: 'empty' },
  dataset_reader: { type: 'transformer_squad', transformer_model_name: $.encoder },
  model: { type: 'transformer_qa', transformer_model_name: $.encoder },
  data_loader: { batch_sampler: { type: 'bucket', batch_size: 8, sorting_keys: ['question_with_context'] } },
  trainer: {
    type: 'mixed_precision',
    num_epochs: 2,
    patience: 2,
    num_gradient_accumulation_steps: 4,
    grad_norm: 1.0,
    run_confidence_checks: false,
    validation_metric: '+per_instance_f1',
    optimizer: { type: 'fused_adamw', lr: 1.5e-5, weight_decay: 0.01 },
    learning_rate_scheduler: { type: 'linear_with_warmup_share', warmup_share: 0.06 },
  },
}
