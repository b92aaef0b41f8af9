title: "Swamy et al., section 5: whether a larger share of abuse generalises better"
notes:
  - "Each column trains on as many posts of one corpus, with that share of them abusive."
  - "F1 moves with the threshold that the share implies, and AUC does not."
corpora: [waseem, davidson, founta, olid]
base:
  corpus: olid
  classes: binary
  binary: true
  posts: 4000
  resplit: true
  join_dev: true
  encoder: bert
  tokens: 70
  learning_rate: 1.0e-5
rows:
  "{corpus} F1": {test: "{corpus}"}
  "{corpus} AUC": {test: "{corpus}", metric: auc}
columns:
  10%: {positive_share: 0.1}
  30%: {positive_share: 0.3}
  50%: {positive_share: 0.5}
  70%: {positive_share: 0.7}
  90%: {positive_share: 0.9}
plot: {kind: lines, metric: macro_f1, x: abusive training posts, y: macro-F1}
