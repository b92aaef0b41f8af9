title: "Sarkar, section 5.3: retrain an encoder as fBERT was, into a Hugging Face folder"
corpora: [solid]
base: {encoder: bert, retraining: {}}
rows:
  "{corpus}": {corpus: "{corpus}"}
columns:
  folder: {metric: folder}
