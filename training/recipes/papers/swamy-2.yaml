title: "Swamy et al., table 2: four models on four corpora, each with its own classes"
notes:
  - "F1 is macro-F1. The frozen encoder stands in for ELMo."
  - "The LSTM's word vectors are trained on the corpus, unless --set vectors=FILE gives GloVe's."
corpora: [waseem, davidson, founta, olid]
base: {resplit: true, join_dev: true, encoder: bert, tokens: 70}
rows:
  "{corpus}": {corpus: "{corpus}"}
columns:
  SVM F1: &svm {method: svm}
  # The paper gives no schedule for its LSTMs.
  LSTM F1: &lstm {method: lstm, balanced: true, dropout: 0.3, learning_rate: 0.003, batch_size: 64}
  contextual F1: &contextual {<<: *lstm, method: contextual-lstm, units: 256, balanced: false}
  BERT F1: &bert {learning_rate: 1.0e-5}
  SVM accuracy: {<<: *svm, metric: accuracy}
  LSTM accuracy: {<<: *lstm, metric: accuracy}
  contextual accuracy: {<<: *contextual, metric: accuracy}
  BERT accuracy: {<<: *bert, metric: accuracy}
paper:
  waseem: [0.5696, 0.5312, 0.5394, 0.5837, 0.8911, 0.8498, 0.8614, 0.9023]
  davidson: [0.7278, 0.7419, 0.6802, 0.7727, 0.9014, 0.9143, 0.8909, 0.9172]
  founta: [0.6591, 0.6788, 0.6732, 0.6960, 0.8034, 0.8161, 0.8094, 0.8187]
  olid: [0.7068, 0.7479, 0.7198, 0.7738, 0.7610, 0.7894, 0.7663, 0.8004]
