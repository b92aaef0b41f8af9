title: "Sarkar, figure 6.3: token-level F1 by the number of training posts"
notes: ["The thesis plots its figures, and prints only those for all posts."]
base:
  corpus: hatexplain
  encoder: bert
  metric: token_f1
  learning_rate: 2.0e-5
  early_stopping: {}
  vote: true
rows:
  BERT: {task: spans}
  BERT MAD: {task: both, epochs: 4}
  fBERT: {task: spans, retraining: {corpora: [solid]}}
  fBERT MAD: {task: both, epochs: 4, retraining: {corpora: [solid]}}
columns: {100: {posts: 100}, 300: {posts: 300}, 1000: {posts: 1000}, 3000: {posts: 3000}, all: {}}
plot: {kind: lines, metric: token_f1, x: training posts, y: token F1}
paper:
  BERT: [null, null, null, null, 0.8106]
  BERT MAD: [null, null, null, null, 0.8104]
  fBERT: [null, null, null, null, 0.8134]
  fBERT MAD: [null, null, null, null, 0.8183]
