# The words under `paper` are the thesis's results, and many are abusive.
title: "Sarkar, tables 3.1 and A.1 to A.6: the top words of each topic"
notes: ["Words shared: the share of the thesis's top words that are among ours."]
show: words
groups:
  olid+hateval abusive:
    corpora: [olid, hateval-full]
    posts: abusive
    topics: 3
    paper:
      lda:
        - bitch woman fuck fucking like skank hoe get ass cunt
        - immigration maga illegal buildthatwall migrant country buildthewall refugee alien trump
        - gun antifa liberal people control maga conservative know hysterical american
      doc2topic:
        - bitch whore woman fucking people stupid hoe cunt want rape
        - illegal buildthatwall maga look make refugee work alien stop think
        - gun fuck liberal control shit trump people illegal maga fucking
  olid abusive:
    corpora: [olid]
    posts: abusive
    paper:
      lda:
        - liberal gun control people conservative trump law make democrats hate
        - shit antifa maga fuck ass say bad man never fucking
      doc2topic:
        - gun shit ass fuck people antifa fucking bitch know get
        - liberal trump antifa maga like make ask conservative right people
  olid normal:
    corpora: [olid]
    posts: normal
    paper:
      lda:
        - gun control law state bill government school shoot criminal brexit
        - liberal antifa maga conservative right go people trump vote think
      doc2topic:
        - gun get like people control know think well take love
        - liberal control maga antifa think good conservative need make see
  hateval abusive:
    corpora: [hateval-full]
    posts: abusive
    paper:
      lda:
        - bitch women whore hoe cunt get fuck ass rape girl
        - illegal refugee buildthatwall immigration migrant country trump maga go people
      doc2topic:
        - hoe get bitch ass women whore girl skank stupid cunt
        - illegal buildthatwall refugee go immigration fuck want trump need like
  hateval normal:
    corpora: [hateval-full]
    posts: normal
    paper:
      lda:
        - woman men rape bitch hysterical like get whore fuck kitchen
        - refugee migrant immigrant trump child work home country via new
      doc2topic:
        - women men rape say people hysterical cunt right whore girl
        - immigrant migrant say men immigration refugee child like trump cunt
  davidson abusive:
    corpora: [davidson]
    posts: abusive
    paper:
      lda:
        - bitch hoe get nigga like ass shit fuck know lol
        - trash faggot white right cunt go say people love kill
      doc2topic:
        - bitch like hoe get nigga fuck shit pussy ass lol
        - get go bad love say trash know good look niggas
  davidson normal:
    corpora: [davidson]
    posts: normal
    topics: 1
    paper:
      lda: [bird like trash yellow lol make yankee charlie monkey colored]
      doc2topic: [trash bird charlie like make brownie ghetto good one monkey]
