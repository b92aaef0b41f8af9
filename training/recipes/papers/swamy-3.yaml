title: "Swamy et al., tables 1 and 3: the size of each corpus, and its share of abuse"
notes: ["The paper's share for Davidson leaves out the hate class, which its mapping counts."]
corpora: [waseem, davidson, founta, olid]
base: {method: corpus, classes: binary, split: whole}
rows:
  "{corpus}": {corpus: "{corpus}"}
columns:
  posts: {metric: posts}
  percent positive: {metric: percent, tag: abusive}
paper:
  waseem: [11112, 26.34]
  davidson: [24783, 77.43]
  founta: [99996, 32.12]
  olid: [14100, 32.91]
