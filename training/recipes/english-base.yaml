# Makes, on a GPU, an English model for the default recipe to start from.
encoder: sentence-transformers/all-MiniLM-L6-v2
new_words: 1500
preparation: {unmask: true}
adaptation:
  corpora: [solid, davidson, olid, hatexplain, measuring-hate-speech]
  epochs: 2
  batch_size: 512
  learning_rate: 2.0e-4
  head_rate: 2.0e-3
  warmup: 0.2
  checkpoint_steps: 2000

corpora: [hatexplain, toxic-spans, olid, davidson, dynahate, hatemoji, measuring-hate-speech, cad,
          jigsaw-six-labels, jigsaw-binary, identity-templates, solid,
          plain/tweets-casual, plain/tweets-news, plain/reddit]
most_posts: {solid: 20000, plain/tweets-casual: 20000}
teacher: unitary/toxic-bert
profanity: lexicons/google-profanity-words.txt
not_profanity: [anal, balls, bloody, breasts, bum, butt, flange, god, hell, knob, lmfao, lust, nazi,
                pawn, penis, poop, porn, pornography, sex, smut, snatch, vagina, willy, xxx]
longest_marks: 4
normal_spans: false
clean_sentences: true
details: true
corpus_heads: true

distillation:
  mad_teacher:
    encoder: FacebookAI/roberta-large
    default_passes: 2
    passes: {hatexplain: 3, toxic-spans: 2.5, olid: 3, davidson: 1.5, measuring-hate-speech: 1,
             jigsaw-six-labels: 1.5, jigsaw-binary: 1, identity-templates: 0.5, solid: 0,
             plain/tweets-casual: 0.25, plain/tweets-news: 0.5, plain/reddit: 0.25}
    generated_posts: 1200
    joined_posts: 200
    counterfactuals: 0.15
    beta: 4
    epochs: 14
    batch_size: 128
    learning_rate: 2.0e-5
    head_rate: 5.0e-4
    warmup: 0.1
    checkpoint_steps: 5000
  copies: {hatexplain: 4, toxic-spans: 10, olid: 8, davidson: 2, dynahate: 3, hatemoji: 3,
           measuring-hate-speech: 2, cad: 2, jigsaw-six-labels: 2, jigsaw-binary: 2, solid: 2,
           plain/tweets-casual: 1, plain/tweets-news: 10, plain/reddit: 2}
  passes: 2.6
  calibration: {olid: 4, davidson: 3, hatexplain: 2, toxic-spans: 1.5, dynahate: 1, cad: 0.5,
                jigsaw-six-labels: 0.5, identity-templates: 1,
                plain/tweets-casual: 1, plain/tweets-news: 2, plain/reddit: 1}

default_passes: 2
passes: {olid: 4, davidson: 4, toxic-spans: 3, dynahate: 3, hatemoji: 3, solid: 0,
         plain/tweets-casual: 0.5, plain/tweets-news: 1, plain/reddit: 0.5}
generated_posts: 4400
joined_posts: 4400
balance_identities: true
counterfactuals: 0.25
noise: 0.03

beta: 16
dropout: 0
epochs: 100
batch_size: 1280
learning_rate: 3.5e-4
head_rate: 1.0e-3
checkpoint_steps: 2000

calibration: {olid: 8, davidson: 10, hatexplain: 2, toxic-spans: 3, dynahate: 1, cad: 0.5,
              jigsaw-six-labels: 0.5, identity-templates: 4,
              plain/tweets-casual: 1, plain/tweets-news: 2, plain/reddit: 1}
# A little under the shares that Detoxify flags of the same dev splits.
most_flagged: {plain/tweets-casual: 0.027, plain/tweets-news: 0.067, plain/reddit: 0.103,
               identity-templates: 0.01}
thresholds: null
