# Makes the version in triton_repo/: this English encoder, and one for the other languages.
encoder: bundled
other_languages: multilingual
word_bits: 4
preparation: {unmask: true}

corpora: [hatexplain, toxic-spans, olid, davidson, dynahate, hatemoji, measuring-hate-speech, cad,
          jigsaw-six-labels, jigsaw-binary, identity-templates, solid,
          plain/tweets-casual, plain/tweets-news, plain/reddit,
          categories/en-edos, categories/en-gabhate, categories/en-wiki-threat, categories/en-sdcnl,
          categories/en-suicidal-intention, categories/en-smishing, categories/en-janitr]
most_posts: {hatexplain: 2500, olid: 12000, davidson: 5000, dynahate: 10000, hatemoji: 1500,
             measuring-hate-speech: 3000, cad: 8000, jigsaw-binary: 1500, identity-templates: 1500,
             solid: 2000, plain/tweets-casual: 12000, plain/tweets-news: 7000, plain/reddit: 20000,
             categories/en-edos: 10000, categories/en-gabhate: 8000,
             categories/en-suicidal-intention: 3000}
teacher: unitary/toxic-bert
presumed: {categories/en-sdcnl: 0.02, categories/en-suicidal-intention: 0.02,
           categories/en-smishing: 0.01, categories/en-janitr: 0.02}
profanity: lexicons/google-profanity-words.txt
not_profanity: [anal, balls, bloody, breasts, bum, butt, flange, god, hell, knob, lmfao, lust, nazi,
                pawn, penis, poop, porn, pornography, sex, smut, snatch, vagina, willy, xxx]
longest_marks: 3
normal_spans: false
clean_sentences: true
details: true
harms: [sexual, self_harm, violence, spam]
corpus_heads: true

default_passes: 0.45
passes: {toxic-spans: 1.6, olid: 0.8, categories/en-edos: 0.6, categories/en-smishing: 1.5,
         categories/en-janitr: 0.7, identity-templates: 1}
generated_posts: 8000
joined_posts: 1300
balance_identities: true
counterfactuals: 0.15
quoted: 0.1
noise: 0.03

beta: 3
dropout: 0
epochs: 6
seed: 2
batch_size: 64
learning_rate: 5.0e-5
embedding_rate: 2.0e-4
head_rate: 2.0e-3
checkpoint_steps: 300

calibration: {olid: 3, davidson: 2, hatexplain: 1, toxic-spans: 1, dynahate: 1, cad: 1,
              jigsaw-six-labels: 1, identity-templates: 1, categories/en-edos: 1,
              plain/tweets-casual: 1, plain/tweets-news: 1, plain/reddit: 1}
thresholds: {post: 0.5, span: 0.4, best_word: 0.02, passage: 0.7}

screen:
  posts: {plain/tweets-casual: 25000, plain/tweets-news: 15000, plain/reddit: 40000, dynahate: 20000,
          cad: 12000, olid: 12000, solid: 10000, hatexplain: 4000, toxic-spans: 5000,
          davidson: 4000, hatemoji: 4000, measuring-hate-speech: 4000, jigsaw-six-labels: 4000,
          jigsaw-binary: 3000, identity-templates: 1000, categories/en-edos: 10000,
          categories/en-gabhate: 10000, categories/en-suicidal-intention: 3000,
          categories/en-smishing: 4500, categories/en-janitr: 4000}
  generated_posts: 30000
  joined_posts: 4000
  epochs: 4
  batch_size: 96
  learning_rate: 3.0e-3
  weight_decay: 0.05
  checkpoint_steps: 5000
  most_lost: 0.01
