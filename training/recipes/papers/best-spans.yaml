title: "Beyond Sarkar's table 4.2: our best on toxic spans, by character F1"
notes: ["The ensemble's members and decisions were chosen on the dev split. Run it with --size paper."]
base: {corpus: toxic-spans, task: spans, metric: character_f1, seeds: [0], warmup: 0.1, head_rate: 5.0e-4}
rows:
  RoBERTa: &roberta {encoder: roberta, epochs: 3, learning_rate: 3.0e-5}
  toxic-bert: &toxic {encoder: toxicbert, epochs: 2, learning_rate: 4.0e-5}
  bundled: &bundled {encoder: bundled, epochs: 2, learning_rate: 5.0e-5}
  ensemble: &ensemble {variants: [*roberta, *toxic, *bundled], vote: soft}
  ensemble, tuned: {<<: *ensemble, span_threshold: 0.35}
columns:
  test: {}
  trial: {split: dev}
paper:
  ensemble, tuned: [0.6801, 0.6886]
