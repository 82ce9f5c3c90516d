// The same, with DFGN's layers. Its paper has no WikiHop recipe, so this pairing is ours.
(import 'wikihop_bfr.jsonnet') + (import 'lib/dfgn_paper.libsonnet')
