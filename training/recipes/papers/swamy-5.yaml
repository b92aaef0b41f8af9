title: "Swamy et al., table 5: OLID's levels A, B and C"
base: {corpus: olid, join_dev: true, encoder: bert, tokens: 70, learning_rate: 1.0e-5, batch_size: 16}
rows:
  A: {}
  B: {classes: targeted, tokens: 60}
  C: {classes: target, thresholds: {other: 0.2, group: 0.3}}
  C without thresholds: {classes: target}
columns:
  macro-F1: {}
  accuracy: {metric: accuracy}
paper:
  A: [0.8168, 0.8546]
  B: [0.6997, 0.9000]
  C: [0.6162, 0.7136]
  C without thresholds: [0.52]
