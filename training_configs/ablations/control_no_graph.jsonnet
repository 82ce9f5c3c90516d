// Not in the paper: the same encoder and head, with no messages between sentences.
(import '../hotpot_bfr.jsonnet') + { reasoner:: 'none' }
