// HotpotQA's fullwiki setting: the model trains on what is retrieved from five million abstracts.
// For a GPU. Not yet run. docs/retrieval.md says how to make the index.
(import 'multi_hop.jsonnet') + {
  corpus:: 'wikipedia.index',

  dataset_reader+: { retriever: { type: 'breadth_first', corpus: $.corpus } },
}
