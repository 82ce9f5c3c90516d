(import '../hotpot_bfr.jsonnet') + (import '../lib/table4.libsonnet')
