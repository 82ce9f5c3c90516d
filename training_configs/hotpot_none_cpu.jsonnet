(import 'hotpot_bfr_cpu.jsonnet') + { reasoner:: 'none' }
