title: "Sarkar, figure 6.2: post-level F1 by the number of training posts"
notes: ["The thesis plots its figures, and prints only those for all posts."]
base:
  corpus: hatexplain
  encoder: bert
  metric: macro_f1
  learning_rate: 2.0e-5
  early_stopping: {}
  vote: true
rows:
  BERT: {learning_rate: 3.0e-5}
  BERT MAD: {task: both, epochs: 4}
  fBERT: {learning_rate: 3.0e-5, retraining: {corpora: [solid]}}
  fBERT MAD: {task: both, epochs: 4, retraining: {corpora: [solid]}}
columns: {100: {posts: 100}, 300: {posts: 300}, 1000: {posts: 1000}, 3000: {posts: 3000}, all: {}}
plot: {kind: lines, metric: macro_f1, x: training posts, y: macro-F1}
paper:
  BERT: [null, null, null, null, 0.6809]
  BERT MAD: [null, null, null, null, 0.6858]
  fBERT: [null, null, null, null, 0.6930]
  fBERT MAD: [null, null, null, null, 0.6932]
