// The second stage of mhqa:base.
(import 'lib/ready_forms.libsonnet') + { start:: 'runs/ready-base/model.tar.gz' }
