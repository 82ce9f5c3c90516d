// The last stage of mhqa:base.
(import 'lib/ready_final.libsonnet') + { start:: 'runs/ready-base-verdicts/model.tar.gz', portion:: 0.75 }
