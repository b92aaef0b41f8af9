title: "Beyond Sarkar's table 6.4: our best MAD on HateXplain"
notes: ["The ensemble's members and decisions were chosen on the dev split. Run it with --size paper."]
base: {corpus: hatexplain, task: both, beta: 3, balanced: true, seeds: [0], warmup: 0.1, head_rate: 5.0e-4}
rows:
  BERT: {encoder: bert, epochs: 2, learning_rate: 4.0e-5}
  RoBERTa: &roberta {encoder: roberta, epochs: 3, learning_rate: 3.0e-5}
  toxic-bert: &toxic {encoder: toxicbert, epochs: 2, learning_rate: 4.0e-5}
  bundled: &bundled {encoder: bundled, epochs: 2, learning_rate: 5.0e-5}
  ensemble: &ensemble {variants: [*roberta, *toxic, *bundled], vote: soft}
  ensemble, tuned: {<<: *ensemble, span_gate: 0.7, span_threshold: 0.45}
columns:
  post: {}
  token: {metric: token_f1}
  toxic: {metric: toxic_f1}
  dev post: {split: dev}
  dev token: {split: dev, metric: token_f1}
paper:
  BERT: [0.6858, 0.8104]
  RoBERTa: [0.6906, 0.8120]
  ensemble, tuned: [0.6949, 0.8183]
