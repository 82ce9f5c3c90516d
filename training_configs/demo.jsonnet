// What `make demo` trains: the embedded sample is small, so it takes more, smaller steps.
(import 'hotpot_bfr_cpu.jsonnet') + {
  epochs:: 3,
  batch_size:: 4,

  // The last epoch is kept; the dev questions choose nothing.
  validation_data_path: null,
  trainer+: { checkpointer: null },
}
