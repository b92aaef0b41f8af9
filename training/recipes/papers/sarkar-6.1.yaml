title: "Sarkar, tables 6.1 and 6.2: HateXplain's posts and words"
notes: ["The thesis's tables have dev and test the other way round from its files."]
base: {method: corpus, corpus: hatexplain, metric: posts}
rows:
  offensive: {tag: offensive}
  hate: {tag: hate}
  normal: {tag: normal}
  toxic words: {metric: marked_words}
  other words: {metric: unmarked_words}
columns:
  train: {split: train}
  dev: {split: dev}
  test: {}
paper:
  offensive: [3325, 1061, 1093]
  hate: [3547, 1185, 1202]
  normal: [4663, 1598, 1550]
  toxic words: [22224, 7493, 7561]
  other words: [248054, 82622, 82432]
