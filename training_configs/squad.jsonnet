// BFR-Graph's SQuAD stage, with allennlp-models' reader and model. For a GPU.
// The paper gives no settings for it, so these are ours. Download SQuAD 1.1's two files first.
{
  encoder:: 'FacebookAI/roberta-large',
  epochs:: 2,
  batch_size:: 8,
  accumulate:: 4,

  train_data_path: 'train-v1.1.json',
  validation_data_path: 'dev-v1.1.json',
  vocabulary: { type: 'empty' },
  dataset_reader: { type: 'transformer_squad', transformer_model_name: $.encoder },
  model: { type: 'transformer_qa', transformer_model_name: $.encoder },
  data_loader: { batch_sampler: { type: 'bucket', batch_size: $.batch_size, sorting_keys: ['question_with_context'] } },
  trainer: {
    type: 'mixed_precision',
    num_epochs: $.epochs,
    patience: $.epochs,
    num_gradient_accumulation_steps: $.accumulate,
    grad_norm: 1.0,
    run_confidence_checks: false,
    validation_metric: '+per_instance_f1',
    checkpointer: { type: 'mhqa', save_every_num_batches: 1000, keep_most_recent_by_count: 1 },
    optimizer: { type: 'fused_adamw', lr: 1.5e-5, weight_decay: 0.01 },
    learning_rate_scheduler: { type: 'linear_with_warmup_share', warmup_share: 0.06 },
  },
}
