// The last stage of mhqa:tiny.
(import 'lib/ready_final.libsonnet') + { start:: 'runs/ready-tiny-forms/model.tar.gz', encoder_lr:: 5e-4 }
