// The third stage of mhqa:tiny.
(import 'lib/ready_verdicts.libsonnet') + { start:: 'runs/ready-tiny-forms/model.tar.gz' }
