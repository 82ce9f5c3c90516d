// The last stage of mhqa:tiny.
(import 'lib/ready_final.libsonnet') + { start:: 'runs/ready-tiny-verdicts/model.tar.gz', portion:: 0.75 }
