title: "Beyond Swamy et al.'s table 5: our best on OLID's level A"
notes: ["The ensemble's members and decisions were chosen on the dev split. Run it with --size paper."]
base: {corpus: olid, preprocess: true, seeds: [0], warmup: 0.1, head_rate: 5.0e-4}
rows:
  BERT: {encoder: bert, epochs: 2, learning_rate: 4.0e-5}
  RoBERTa: &roberta {encoder: roberta, epochs: 3, learning_rate: 3.0e-5}
  toxic-bert: &toxic {encoder: toxicbert, epochs: 2, learning_rate: 4.0e-5}
  bundled: &bundled {encoder: bundled, epochs: 2, learning_rate: 5.0e-5}
  ensemble: {variants: [*roberta, *toxic, *bundled], vote: soft}
columns:
  macro-F1: {}
  accuracy: {metric: accuracy}
  dev macro-F1: {split: dev}
paper:
  BERT: [0.8168, 0.8546]
  ensemble: [0.8168, 0.8546]
