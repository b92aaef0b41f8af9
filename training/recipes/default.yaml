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
passes: {hatexplain: 4, toxic-spans: 4, olid: 4, hatemoji: 4, measuring-hate-speech: 1.5, cad: 2,
         jigsaw-six-labels: 1.5, jigsaw-binary: 1.5, solid: 1,
         plain/tweets-casual: 1, plain/tweets-news: 4, plain/reddit: 2}
teacher: unitary/toxic-bert
profanity: lexicons/google-profanity-words.txt
not_profanity: [anal, balls, bloody, breasts, bum, butt, flange, god, hell, knob, lmfao, lust, nazi,
                pawn, penis, poop, porn, pornography, sex, smut, snatch, vagina, willy, xxx]
longest_marks: 5
normal_spans: false

clean_sentences: true
generated_posts: 18000
joined_posts: 4000
counterfactuals: 0.25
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
average_with:
  # A short run, which has not yet overfitted the small corpora. Its passes are thirds.
  - epochs: 1
    generated_posts: 15000
    counterfactuals: 0.15
    passes:
      cad: 0.6666666666666666
      davidson: 0.6666666666666666
      dynahate: 1.3333333333333333
      identity-templates: 0.3333333333333333
      jigsaw-binary: 0.3333333333333333
      measuring-hate-speech: 0.6666666666666666
      olid: 1.3333333333333333
      plain/reddit: 0.6666666666666666
      plain/tweets-casual: 0.3333333333333333
      solid: 0.3333333333333333

calibration: {olid: 4, davidson: 3, hatexplain: 2, toxic-spans: 1.5, dynahate: 1, cad: 0.5,
              jigsaw-six-labels: 0.5, identity-templates: 1,
              plain/tweets-casual: 1, plain/tweets-news: 2, plain/reddit: 1}
# A little under the shares that Detoxify flags of the same dev splits.
most_flagged: {plain/tweets-casual: 0.027, plain/tweets-news: 0.067, plain/reddit: 0.1,
               identity-templates: 0.01}
thresholds: null
