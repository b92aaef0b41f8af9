title: "Sarkar, table 6.4: one task at a time against MAD, on HateXplain"
notes:
  - "Post: macro-F1. Token: macro-F1 over each post's words, averaged. Toxic: the toxic words' F1."
base: {corpus: hatexplain, encoder: bert, learning_rate: 2.0e-5, early_stopping: {}, vote: true}
rows:
  BERT: {}
  BERT-HTX: {retraining: {dev: true, epochs: 30}}
  BERT-H2O: &h2o
    retraining: {corpora: [hatexplain, hateval-full, olid], dev: true, epochs: 30}
  fBERT: {retraining: {corpora: [solid]}}
  RoBERTa: {encoder: roberta}
  RoBERTa-H2O: {<<: *h2o, encoder: roberta}
columns:
  post: {learning_rate: 3.0e-5}
  token: {task: spans, metric: token_f1}
  MAD post: &mad {task: both, epochs: 4}
  MAD token: {<<: *mad, metric: token_f1}
  toxic: {task: spans, metric: toxic_f1}
  MAD toxic: {<<: *mad, metric: toxic_f1}
paper:
  BERT: [0.6809, 0.8106, 0.6858, 0.8104]
  BERT-HTX: [0.6907, 0.8113, 0.6913, 0.8146]
  BERT-H2O: [0.6923, 0.8133, 0.6933, 0.8167]
  fBERT: [0.6930, 0.8134, 0.6932, 0.8183]
  RoBERTa: [0.6847, 0.8110, 0.6906, 0.8120]
  RoBERTa-H2O: [0.6935, 0.8139, 0.6949, 0.8145]
