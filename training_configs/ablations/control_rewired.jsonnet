// Not in the paper: the same graphs, with sentences swapped at random.
(import '../hotpot_bfr.jsonnet') + {
  dataset_reader+: { graph+: { rewire: true } },
}
