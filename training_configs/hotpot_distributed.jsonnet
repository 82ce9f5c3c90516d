// hotpot_best.jsonnet on two GPUs, with the same 32 questions to an update. See docs/training.md.
(import 'hotpot_best.jsonnet') + {
  accumulate:: 1,

  distributed: { cuda_devices: [0, 1] },
}
