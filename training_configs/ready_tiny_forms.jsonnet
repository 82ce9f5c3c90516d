// The second stage of mhqa:tiny.
(import 'lib/ready_forms.libsonnet') + { start:: 'runs/ready-tiny/model.tar.gz', encoder_lr:: 5e-4 }
