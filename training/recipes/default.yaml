# Makes the model in triton_repo/.
encoder: sentence-transformers/all-MiniLM-L6-v2
corpora: [hatexplain, toxic-spans, olid, davidson]
profanity: lexicons/google-profanity-words.txt
not_profanity: [anal, balls, bloody, breasts, bum, butt, flange, god, hell, knob, lmfao, lust, nazi,
                pawn, penis, poop, porn, pornography, sex, smut, snatch, vagina, willy, xxx]
clean_sentences: true
joined_posts: 4000
epochs: 2
learning_rate: 1.0e-4
thresholds: {post: 0.6, span: 0.3}  # chosen on the dev splits
