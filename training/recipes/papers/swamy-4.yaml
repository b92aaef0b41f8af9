title: "Swamy et al., table 4: train on a row's corpus, and test on a column's"
notes: ["These are table 2's BERT models, with every abusive class read as positive."]
corpora: [waseem, davidson, founta, olid]
base: {resplit: true, join_dev: true, encoder: bert, tokens: 70, learning_rate: 1.0e-5, binary: true}
rows:
  "{corpus}": {corpus: "{corpus}"}
columns:
  "{corpus} F1": {test: "{corpus}"}
  "{corpus} accuracy": {test: "{corpus}", metric: accuracy}
plot: {kind: heat map, metric: macro_f1, x: tested on, y: trained on}
paper:
  waseem: [0.8755, 0.5296, 0.5824, 0.5982, 0.9037, 0.5626, 0.7205, 0.6716]
  davidson: [0.6928, 0.9351, 0.9157, 0.6847, 0.7719, 0.9639, 0.9261, 0.7514]
  founta: [0.6049, 0.7559, 0.9340, 0.7447, 0.7278, 0.8324, 0.9421, 0.7862]
  olid: [0.6269, 0.7308, 0.9162, 0.7738, 0.7108, 0.8247, 0.9251, 0.8004]
