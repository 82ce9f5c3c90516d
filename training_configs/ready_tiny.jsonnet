// The first stage of mhqa:tiny, on Wikipedia. See docs/models.md.
(import 'lib/ready.libsonnet') + {
  encoder:: 'deepset/tinyroberta-squad2',
  frozen_layers:: 1,
  encoder_lr:: 4e-4,
}
