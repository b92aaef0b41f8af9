# Makes the model in triton_repo/.
encoder: sentence-transformers/all-MiniLM-L6-v2
new_words: 1500
preparation: {unmask: true}
adaptation:
  corpora: [solid, davidson, olid]
  epochs: 1
  batch_size: 96
  learning_rate: 1.0e-4
  head_rate: 2.0e-3
  warmup: 0.2

corpora: [hatexplain, toxic-spans, olid, davidson, dynahate, hatemoji, measuring-hate-speech, cad,
          jigsaw-six-labels, jigsaw-binary, identity-templates, solid,
          plain/tweets-casual, plain/tweets-news, plain/reddit]
most_posts: {solid: 24000, plain/tweets-casual: 24000}
passes: {olid: 4, dynahate: 4, davidson: 2, measuring-hate-speech: 2, cad: 2, jigsaw-binary: 1,
         identity-templates: 1, solid: 1, plain/tweets-casual: 1, plain/reddit: 2}
teacher: unitary/toxic-bert
profanity: lexicons/google-profanity-words.txt
not_profanity: [anal, balls, bloody, breasts, bum, butt, flange, god, hell, knob, lmfao, lust, nazi,
                pawn, penis, poop, porn, pornography, sex, smut, snatch, vagina, willy, xxx]
longest_marks: 5
normal_spans: false

clean_sentences: true
generated_posts: 15000
joined_posts: 4000
counterfactuals: 0.15
noise: 0.04

details: true
corpus_heads: true
exits: [1, 2, 3]
beta: 4
dropout: 0
epochs: 3
batch_size: 96
learning_rate: 1.5e-4
head_rate: 1.0e-3
thresholds: null
calibration: {olid: 2, davidson: 1, hatexplain: 1, dynahate: 2, cad: 1, jigsaw-six-labels: 0.5,
              identity-templates: 0.5, plain/tweets-casual: 1, plain/tweets-news: 1, plain/reddit: 1}
most_flagged: {plain/tweets-casual: 0.03, plain/tweets-news: 0.07, plain/reddit: 0.105}
