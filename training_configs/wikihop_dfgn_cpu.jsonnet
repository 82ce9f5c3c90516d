(import 'wikihop_bfr_cpu.jsonnet') + { reasoner:: 'dfgn' }
