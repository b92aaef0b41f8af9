title: "Sarkar, table 4.2: toxic spans, by character F1"
base:
  corpus: toxic-spans
  task: spans
  metric: character_f1
  encoder: bert
  tokens: 398
  learning_rate: 2.0e-5
  batch_size: 16
  early_stopping: {}
  lexicons: [lexicons/cmu-bad-words.txt, lexicons/google-profanity-words.txt]
rows:
  Lexicon: {method: lexicon, whole_words: false}
  Lexicon of whole words: {method: lexicon}
  Bi-LSTM-CRF: {method: bilstm, crf: true, units: 128, tokens: 200, epochs: 5, learning_rate: 0.005}
  BERT: {}
  BERT-CRF: {crf: true, dropout: 0.2}
  BERT HateXplain: {transfer: hatexplain}
  # The thesis gives neither the epochs of this retraining nor the number of seeds.
  BERT-Ensemble: &ensemble {retraining: {epochs: 3}, seeds: [0, 1, 2], vote: true}
  RoBERTa-Ensemble: {<<: *ensemble, encoder: roberta, batch_size: 8}
columns:
  trial: {split: dev}
  test: {}
paper:
  Lexicon: [0.3378, 0.4086]
  Bi-LSTM-CRF: [0.5631, 0.5398]
  BERT: [0.6738, 0.6538]
  BERT-CRF: [0.6643, 0.6517]
  BERT HateXplain: [0.6387, 0.6326]
  BERT-Ensemble: [0.6771, 0.6698]
  RoBERTa-Ensemble: [0.6886, 0.6801]
