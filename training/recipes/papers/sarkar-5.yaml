title: "Sarkar, tables 5.1 to 5.4: fBERT against the plain encoder"
notes: ["Toxic spans are by character F1, and the rest by macro-F1 unless they say weighted."]
base: {encoder: bert, preprocess: true, early_stopping: {}, vote: true}
rows:
  BERT: {}
  fBERT: {retraining: {corpora: [solid]}}
  HateBERT: {encoder: hatebert}
columns:
  HatEval: {corpus: hateval-full, learning_rate: 3.0e-5, batch_size: 16}
  OLID: {corpus: olid, learning_rate: 2.0e-5, batch_size: 8}
  Davidson: &davidson {corpus: davidson, learning_rate: 3.0e-5, epochs: 4}
  Davidson weighted: {<<: *davidson, metric: weighted_f1}
  # As in table 4.2, whose figure for BERT the thesis repeats.
  Toxic spans:
    corpus: toxic-spans
    task: spans
    metric: character_f1
    preprocess: false
    tokens: 398
    learning_rate: 2.0e-5
    batch_size: 16
paper:
  BERT: [0.4832, 0.7943, 0.8063, null, 0.6538]
  fBERT: [0.5962, 0.8132, 0.8781, null, 0.5303]
  HateBERT: [0.5245, 0.8011, 0.8456, null, 0.4109]
