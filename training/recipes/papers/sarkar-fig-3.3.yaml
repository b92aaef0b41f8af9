title: "Sarkar, figure 3.3: the most coherent number of topics"
show: coherence
groups:
  olid abusive: {corpora: [olid], posts: abusive, topics: 2}
  olid normal: {corpora: [olid], posts: normal, topics: 2}
  davidson abusive: {corpora: [davidson], posts: abusive, topics: 2}
  davidson normal: {corpora: [davidson], posts: normal, topics: 1}
  hateval abusive: {corpora: [hateval-full], posts: abusive, topics: 2}
  hateval normal: {corpora: [hateval-full], posts: normal, topics: 2}
  olid+hateval abusive: {corpora: [olid, hateval-full], posts: abusive, topics: 3}
