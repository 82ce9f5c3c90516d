// What every experiment shares. Fields with `::` are settings, which an experiment file replaces;
// docs/configuration.md lists them. `encoder` is named once, and reaches the reader and the model.
{
  // The folder that holds training_configs/ and fixtures/, wherever the command is run.
  root:: std.substr(std.thisFile, 0, std.length(std.thisFile) - std.length('experiment.libsonnet'))
         + '../../',
  sample(name):: self.root + 'fixtures/data/' + name,

  encoder:: error 'Set `encoder` to a checkpoint on huggingface.co or to a folder.',
  encoder_lr:: 5e-5,
  // New layers need a rate of their own: at the encoder's, a gate that starts at zero stays shut.
  new_layer_lr:: 1e-3,
  frozen:: false,
  epochs:: 1,
  batch_size:: 8,
  accumulate:: 1,
  seed:: 13,

  random_seed: self.seed,
  numpy_seed: self.seed,
  pytorch_seed: self.seed,
  vocabulary: { type: 'empty' },
  include_in_archive: ['mhqa'],
  evaluation: { batch_serializer: { type: 'mhqa' } },

  dataset_reader: { model_name: $.encoder },
  model: { encoder: { model_name: $.encoder } },
  data_loader: { type: 'mhqa', batch_size: $.batch_size, seed: $.seed },
  trainer: {
    type: 'mhqa',
    num_epochs: $.epochs,
    patience: $.epochs,
    num_gradient_accumulation_steps: $.accumulate,
    grad_norm: 1.0,
    run_confidence_checks: false,
    optimizer: {
      type: 'fused_adamw',
      lr: $.new_layer_lr,
      weight_decay: 0.01,
      parameter_groups: [[['encoder\\.transformer\\.|pretrained_scorer\\.'], { lr: $.encoder_lr }]],
    },
    learning_rate_scheduler: { type: 'linear_with_warmup_share', warmup_share: 0.1 },
    checkpointer: { type: 'mhqa', save_every_num_batches: 100, keep_most_recent_by_count: 1 },
    callbacks: [
      { type: 'console_logger', should_log_inputs: false },
      {
        type: 'tensorboard',
        summary_interval: 10,
        should_log_parameter_statistics: false,
        should_log_learning_rate: true,
      },
    ],
  },
}
