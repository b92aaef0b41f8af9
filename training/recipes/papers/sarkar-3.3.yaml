title: "Sarkar, table 3.3 and figure 3.4: telling OLID's abusive posts from HatEval's"
show: contrast
groups:
  olid: {corpora: [olid], posts: abusive}
  hateval: {corpora: [hateval-full], posts: abusive}
paper: {SVM: 0.93, logistic regression: 0.90, naive Bayes: 0.89}
