title: "Swamy et al., table 6: other corpora as table 5's models tag them, in percent"
notes: ["Each level tags every post of a class, whatever the level above said."]
corpora: [waseem, davidson, founta]
base:
  corpus: olid
  join_dev: true
  encoder: bert
  tokens: 70
  learning_rate: 1.0e-5
  batch_size: 16
  split: whole
  metric: percent
rows:
  "{corpus} {class}": {test: "{corpus}", only: "{class}"}
  OLID's own labels: {method: corpus}
columns:
  "OFF": {tag: abusive}
  NOT: {tag: normal}
  UNT: &b {tag: untargeted, classes: targeted, tokens: 60}
  TIN: {<<: *b, tag: targeted}
  IND: &c {tag: individual, classes: target, thresholds: {other: 0.2, group: 0.3}}
  GRP: {<<: *c, tag: group}
  OTH: {<<: *c, tag: other}
paper:
  waseem racism: [52.94, 47.06, 0.00, 100.0, 64.70, 23.52, 11.76]
  waseem sexism: [42.96, 57.04, 8.28, 91.72, 54.06, 30.27, 15.67]
  waseem none: [20.22, 79.78, 28.27, 71.73, 67.11, 25.95, 6.94]
  davidson hate: [84.13, 15.87, 3.35, 96.65, 63.22, 24.61, 12.17]
  davidson offensive: [86.89, 13.11, 7.45, 92.55, 71.89, 20.39, 7.72]
  davidson normal: [30.63, 69.37, 20.44, 79.56, 63.29, 5.48, 31.23]
  founta hateful: [78.11, 21.89, 5.92, 94.08, 52.35, 27.37, 20.28]
  founta abusive: [97.34, 2.66, 26.04, 73.96, 75.56, 10.42, 14.02]
  founta normal: [9.23, 90.77, 24.82, 75.18, 60.24, 35.84, 3.92]
  founta spam: [8.72, 91.28, 43.59, 56.41, 50.98, 1.71, 47.31]
  OLID's own labels: [32.91, 67.09, 11.88, 88.12, 61.31, 28.17, 10.52]
