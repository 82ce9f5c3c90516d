// The third stage of mhqa:base.
(import 'lib/ready_verdicts.libsonnet') + { start:: 'runs/ready-base-forms/model.tar.gz' }
