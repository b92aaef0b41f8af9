# Makes the default version's encoder for the languages other than English.
encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
languages: [en, es, pt, fr, de, it, ru, tr, ar, hi, zh, ko]
kept_words: 64000
word_bits: 4
preparation: {unmask: true}

corpora: [languages/es-offendes, languages/pt-toldbr, languages/pt-tupy, languages/de-germeval18,
          languages/de-gahd, languages/fr-mlma, languages/fr-ftr, languages/it-haspeede-fb,
          languages/ru-detox, languages/tr-offenseval, languages/tr-mayda, languages/ar-offenseval,
          languages/ar-lhsab, languages/hi-hasoc, languages/hi-thar, languages/zh-cold,
          languages/ko-kmhas, languages/ko-beep,
          languages/ar-plain-xlmt, languages/de-plain-xlmt, languages/es-plain-xlmt,
          languages/fr-plain-xlmt, languages/hi-plain-xlmt, languages/it-plain-xlmt,
          languages/pt-plain-xlmt, languages/ru-plain-rusentitweet,
          toxic-spans, olid, dynahate, cad, jigsaw-six-labels, plain/reddit,
          categories/en-edos, categories/en-wiki-threat, categories/en-suicidal-intention,
          categories/en-smishing, categories/en-janitr]
most_posts: {languages/ru-plain-rusentitweet: 5000, olid: 6000, dynahate: 6000, cad: 4000,
             plain/reddit: 4000, categories/en-edos: 2000, categories/en-suicidal-intention: 1500,
             categories/en-smishing: 2500}
teacher: unitary/toxic-bert
presumed: {languages/pt-tupy: 0.1, languages/de-gahd: 0.1, languages/fr-ftr: 0.1,
           languages/hi-thar: 0.1, languages/ar-plain-xlmt: 0.03, languages/de-plain-xlmt: 0.02,
           languages/es-plain-xlmt: 0.02, languages/fr-plain-xlmt: 0.03,
           languages/hi-plain-xlmt: 0.05, languages/it-plain-xlmt: 0.05,
           languages/pt-plain-xlmt: 0.02, languages/ru-plain-rusentitweet: 0.05,
           categories/en-suicidal-intention: 0.02, categories/en-smishing: 0.01,
           categories/en-janitr: 0.02}
profanity: lexicons/google-profanity-words.txt
profanity_by_language: lexicons/ldnoobw
not_profanity: [anal, balls, bloody, breasts, bum, butt, flange, god, hell, knob, lmfao, lust, nazi,
                pawn, penis, poop, porn, pornography, sex, smut, snatch, vagina, willy, xxx]
longest_marks: 3
normal_spans: false
details: true
harms: [sexual, self_harm, violence, spam]
corpus_heads: true

default_passes: 1.2
passes: {languages/de-germeval18: 2.5, languages/fr-mlma: 2, languages/fr-ftr: 2,
         languages/it-haspeede-fb: 3, languages/ar-offenseval: 2, languages/ar-lhsab: 2,
         languages/ko-kmhas: 1.5, languages/ko-beep: 2, languages/pt-tupy: 1, languages/tr-mayda: 1,
         languages/hi-thar: 0.7, languages/zh-cold: 1, languages/ru-plain-rusentitweet: 1,
         toxic-spans: 0.7, olid: 1, dynahate: 1, cad: 1, jigsaw-six-labels: 0.7, plain/reddit: 1,
         categories/en-edos: 1, categories/en-suicidal-intention: 1, categories/en-smishing: 1,
         categories/en-janitr: 0.7}
generated_posts: 10000
joined_posts: 700
quoted: 0.02
noise: 0.03

beta: 1.5
dropout: 0
epochs: 10
batch_size: 64
learning_rate: 1.3e-4
embedding_rate: 5.0e-4
head_rate: 1.0e-3
warmup: 0.04
checkpoint_steps: 300

calibration: {languages/es-offendes: 2, languages/pt-toldbr: 2, languages/de-germeval18: 2,
              languages/de-gahd: 1, languages/fr-mlma: 1, languages/fr-ftr: 1,
              languages/it-haspeede-fb: 1, languages/ru-detox: 1, languages/tr-offenseval: 2,
              languages/ar-offenseval: 1, languages/ar-lhsab: 1, languages/hi-hasoc: 2,
              languages/zh-cold: 1, languages/ko-kmhas: 1, languages/ko-beep: 1, olid: 1, cad: 1}
most_flagged: {languages/ar-plain-xlmt: 0.045, languages/de-plain-xlmt: 0.045,
               languages/es-plain-xlmt: 0.045, languages/fr-plain-xlmt: 0.045,
               languages/it-plain-xlmt: 0.045, languages/pt-plain-xlmt: 0.045, plain/reddit: 0.1}
thresholds: null
