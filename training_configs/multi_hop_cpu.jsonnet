// One small model for three data sets: chains of one to four paragraphs, and "no answer".
// For two cores. See docs/chains.md.
(import 'lib/multi_hop.libsonnet') + (import 'lib/abstaining.libsonnet') + (import 'lib/cpu.libsonnet') + {
  encoder:: 'deepset/tinyroberta-squad2',
  // Leaving out unlikely rivals saves two fifths of the tokens.
  selector:: { type: 'beam', num_paragraphs: 5, min_chance: 0.03 },
  batch_size:: 6,

  train_data_path: {
    hotpot: $.sample('hotpot_train.json'),
    '2wiki': $.sample('2wiki_train.json'),
    musique: $.sample('musique_train.jsonl'),
  },
  data_loader+: { weights: { musique: 1.5 } },
}
