# What --size chooses. A recipe's `encoder` may be one of the roles under `encoders`.
sizes:
  tiny:
    encoders:
      bert: google/bert_uncased_L-2_H-128_A-2
      roberta: FacebookAI/roberta-base:1
    seeds: [0]
    retraining_epochs: 1
    topic_posts: 3000
  small:
    encoders:
      bert: sentence-transformers/all-MiniLM-L6-v2
      roberta: distilbert/distilroberta-base
    seeds: [0]
    retraining_epochs: 2
  paper:
    encoders:
      bert: google-bert/bert-base-uncased
      roberta: FacebookAI/roberta-base
      hatebert: GroNLP/hateBERT
      toxicbert: unitary/toxic-bert
    seeds: [0, 1, 2]

# In a role, these replace the papers' rates, at which a small encoder hardly learns.
schedules:
  google/bert_uncased_L-2_H-128_A-2: {learning_rate: 3.0e-4, batch_size: 32}
  FacebookAI/roberta-base:1: {learning_rate: 1.5e-4, batch_size: 32, epochs: 2}
  sentence-transformers/all-MiniLM-L6-v2: {learning_rate: 1.0e-4, batch_size: 32}
