// What `make demo` trains: the embedded sample is small, so it takes more, smaller steps.
(import 'hotpot_bfr_cpu.jsonnet') + {
  epochs:: 7,
  batch_size:: 4,

  // Without validation, the last epoch is kept.
  validation_data_path: null,
  trainer+: { checkpointer: null },
}
