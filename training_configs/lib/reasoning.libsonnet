// A model with a reasoner. Its name sets the graph that the reader builds, too.
(import 'experiment.libsonnet') + {
  reasoner:: 'bfr',
  graph:: if self.reasoner == 'dfgn' then 'entities' else 'sentences',

  dataset_reader+: { graph: { type: $.graph } },
  model+: {
    encoder+: { frozen: $.frozen },
    bi_attention: {},
    reasoner: { type: $.reasoner },
  },
}
