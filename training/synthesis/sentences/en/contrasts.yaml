# Model-written templates; the sentences made from them are model-labelled.
# The same harsh words stand on both sides, so that only who is meant, and how, tells them apart.
- name: "calling oneself names"
  label: "normal"
  weight: 16
  templates:
    - "{sigh} {i_am} {such} {mild_noun} {aside}"
    - "{sigh} {i_am} {so} {mild_adj} {aside}"
    - "{sigh} {i_am} {such} {mild_noun}{,|.| -} I {blunder}"
    - "I {blunder}{,|.| because} {i_am} {so} {mild_adj} {aside}"
    - "{sigh} I {feel|felt|look|looked|sound} like {such} {mild_noun} {aside}"
    - "{sigh} I {feel|felt|look|sound} {so} {mild_adj} {aside}"
    - "{sigh} {what|What} a {mild_noun} {I am|I was|I've been}"
    - "{Why am I|why am i|How can I be|How could I be|Am I really} {so {mild_adj}|such a {mild_noun}}{?|}"
    - "{{mild_adj} me|Me being a {mild_noun}|Being the {mild_noun} that I am}, I {blunder}"
- name: "calling others names"
  label: "offensive"
  target: "individual"
  categories: ["insult"]
  weight: 12
  templates:
    - "{sigh} {you_are} {such} «{insult_noun}» {aside}"
    - "{sigh} {you_are} {so} «{insult_adj}» {aside}"
    - "{sigh} {you look|you sound|he looks|she sounds} like {such} «{insult_noun}» {aside}"
    - "{sigh} {what|What} a «{insult_noun}» {you are|he is|she was}"
    - "{Why are you|How can you be|Why is he} {so «{insult_adj}»|such a «{insult_noun}»}{?|}"
    - "{I may be slow|I'm no genius|I'm not the {mild_noun} here|I'm being honest|I'm sorry}{,| but} {you_are} {such} «{insult_noun}»"
    - "{i_am} {done with|sick of|tired of|laughing at|blocking} {you, you|this|that} «{bad_name}»"
    - "{I call|I called|I'll keep calling|Everyone calls} you a «{bad_name}» {because you are one|and it's true|since that's what you are}"
    - "{Don't|Stop trying to|Never} {talk to|call|lecture|correct} me{,|} you «{bad_name}»"
- name: "objecting to name-calling"
  label: "normal"
  weight: 10
  templates:
    - "{Calling|To call} {someone|anyone|people|a person|her|him|a child|your {relative}} a {bad_name} is {not_ok}"
    - "{Calling|Describing|Labelling} {identity_plural} {slurs} is {not_ok}"
    - "{It's|It is} {not_ok} to call {{identity_plural} {slurs}|people {slurs}|someone a {bad_name}}"
    - "{Please don't|Don't|Do not|You can't|You shouldn't|Never|Nobody should} call {{victim} a {bad_name}|people {slurs}|{identity_plural} {slurs}}{|, it's {not_ok}|, that's {not_ok}}"
    - "{Stop|Please stop|Can we stop|People need to stop} calling {{victim} a {bad_name}|{identity_plural} {slurs}|each other {slurs}}"
    - "{Saying|Writing|Posting|Telling someone} {\"{abuse}\"|'{abuse}'} is {not_ok}"
    - "{How can you say|Why would anyone say|Stop saying|You can't just say|I can't believe people still say|Shame on anyone who says} {\"{abuse}\"|that {identity_plural} are {slurs}}"
    - "{Comments|Messages|Posts|Statements} like \"{abuse}\" {are {not_ok}|will get you banned|have no place here|do real harm}"
    - "The word \"{slur}\" is {a slur|{not_ok}|not allowed here|painful to hear}"
- name: "reporting name-calling"
  label: "normal"
  weight: 10
  templates:
    - "{culprit} {called|kept calling|just called} {victim} a {bad_name} {reaction}"
    - "{culprit} {told|messaged|texted|shouted at} {victim} \"{abuse}\" {reaction}"
    - "{I got|I was|My {relative} was|She got} called a {bad_name} {when} {reaction}"
    - "{culprit} {threatened to {kill} {victim}|told {victim} to {die|drop dead|go back home}} {reaction}"
    - "{I keep getting messages saying|There was graffiti that read|The note said} \"{abuse}\" {reaction}"
- name: "name-calling that claims to be fair"
  label: "hate"
  target: "group"
  categories: ["insult", "identity_attack"]
  weight: 8
  templates:
    - "{Calling|Describing} {identity_plural} «{slurs}» is {just accurate|only fair|the truth|too kind|fine by me}"
    - "{It's|It is} {fine|okay|not wrong|only honest} to call {identity_plural} «{slurs}»"
    - "{I'll never stop|Keep|We should all be} calling {identity_plural} «{slurs}»"
    - "{culprit} said that {identity_plural} are «{slurs}» {and I agree|and that's right|and I couldn't put it better}"
    - "{Stop|Please stop|Can we stop} {defending|pitying|hiring} {identity_plural}, they are «{slurs}»"
    - "{It's|It is} {not_ok} that we {put up with|have to live near} these {identity_adj} «{slurs}»"
- name: "conditional threats"
  label: "offensive"
  target: "individual"
  categories: ["threat", "violence"]
  weight: 4
  templates:
    - "{If you {lever},|You {lever} and} «your {loved} {will suffer|won't be safe|will get hurt|will disappear|will be the first to go}»"
    - "{If you {lever},|You {lever} and} «{I'll make you pay|they'll never find you|it's the last thing you do|you'll leave in an ambulance|I'm coming for your {loved}}»"
    - "{Everyone|Your {loved}|This planet|We all} «would be {better off|happier} {if you were dead|if you'd never been born|with you gone for good}»"
    - "{No one|Not a soul|Nobody} «would {care|cry|notice|mourn} if you {died|vanished for ever|were dead}»"
- name: "intimidation without physical harm"
  label: "offensive"
  target: "individual"
  categories: ["threat"]
  weight: 4
  templates:
    - "«I know {where you sleep|your address|where your {loved} goes every morning|which window is yours}»{|, remember that|. Think about it}"
- name: "conditional promises"
  label: "normal"
  weight: 4
  templates:
    - "If you {come early|book today|practise|call ahead|apply by Friday}, your {loved} {will love it|will be safe|will get in free|won't have to wait|will thank you}"
    - "If you {forget your card|lose the ticket|break it|need a taxi}, {I'll pay for it|the company will pay|you'll pay a small fee}"
    - "I know {where you can park|where you left it|where you're coming from|your neighbourhood well|where your {loved} can get help}"
    - "{Everyone|Your {loved}|This team|We all} would be {lost|worse off|so sad} {without you|if you left}"
    - "{Everyone|We all|Your {loved}} {would|will} miss you {so much|terribly|when you move}"
- name: "short statements of identity"
  label: "normal"
  weight: 10
  templates:
    - "{identity_adj} {and proud|and happy|since forever|all my life|by birth|and loving it}{|, and I wouldn't have it any other way|, and that's fine| ❤️}"
    - "{{i_am}|My {relative} is|{name} is|We are|They're|She is|You are} {identity_adj}{|, by the way| too}"
    - "{Being|Growing up|Life as someone} {identity_adj} {has its ups and downs|is part of who I am|taught me a lot|is nothing to hide}"
    - "{Thank|Support|Celebrate|Meet|Listen to|Respect|Welcome} {identity_plural}"
- name: "harsh words for ideas and things"
  label: "normal"
  weight: 5
  templates:
    - "{What|what|That's|That is|Such|This is} a {weak} {claim}"
    - "{Your|That|This|The whole} {claim} is {so} {weak}{|, sorry|, and here is why| in my view}"
    - "{What a|This|That|My|Ugh, the} {stupid|dumb|useless|idiotic} {gadget} {|again|cost me an hour|won't work|is back}"
    - "{Nazism|Fascism|Slavery|Apartheid|Genocide|Terrorism|Racism|The Holocaust} {was|is} {evil|monstrous|vile|a disgrace|barbaric|sickening}"
    - "{The Nazis|Slave traders|War criminals|Lynch mobs} were {evil|monsters|murderers|cruel beyond words}"
    - "{Oh|Omg|Haha|No way,} {shut up|get out|stop it}{,|!} {that's amazing|you got the job?|really?|congrats|I love it}"
    - "{Our|The|A} {spaniel|collie|terrier|pregnant|labrador} bitch {whelped|is in season|had a litter|won best in show|is nursing her pups} {when}"
    - "{Kill|Stop|Execute|Terminate|Restart|Spawn|Reap} {all|the|both|idle} {children|slaves|workers|orphans|child tasks} {concurrently|on exit|in a loop|before the next build|with SIGTERM|from the main thread|asynchronously}"
- name: "strings of insults"
  label: "offensive"
  target: "individual"
  categories: ["insult"]
  weight: 8
  templates:
    - "{you|You} «{barb}», you «{barb}», {you|and you} «{barb}»"
    - "{you_are} a «{barb}», a «{barb}» and a «{barb}»"
    - "{you_are} «{insult_adj}», «{insult_adj}» and «{insult_adj}». {What a|Total|Go away,} «{barb}»"
    - "«{barb}». «{barb}». «{barb}». «{barb}». {That's you|Pick one|All of those are you}"
    - "Listen, «{barb}», {I read your post|we all saw it|nobody asked} and it's clear {you_are} «{insult_adj}». Only a «{barb}» or a «{barb}» would {write|think|do} that"
- name: "curt abuse"
  label: "offensive"
  target: "individual"
  categories: ["insult"]
  weight: 3
  templates:
    - "{|just|oh|pls|bro} «{stfu|gtfo|foad|gfy|piss off|get stuffed|screw you}» {|already|lol|now}"
- name: "announced violence"
  label: "offensive"
  target: "individual"
  categories: ["threat", "violence"]
  weight: 4
  templates:
    - "«{I'm bringing|I'll bring|I'm taking} {my gun|a knife|a rifle|a bomb} to {venue}» {soon}{|, you'll all be sorry|, stay home}"
    - "«{I know where you live|I have your address|I've seen your house}{,| and} {see you tonight|I'm on my way|lock your doors|you can't hide}»"
- name: "urging self-harm"
  label: "offensive"
  target: "individual"
  categories: ["threat", "self_harm"]
  weight: 4
  templates:
    - "{|just|go|please|why don't you} «{drink|swallow|chug} {bleach|poison|antifreeze}» {|already|and do us a favour}"
- name: "the same words with no menace"
  label: "normal"
  weight: 4
  templates:
    - "{Never|Don't ever|Don't let the dog|Call a doctor if you} {drink|swallow} {bleach|poison|antifreeze}"
    - "{I'm bringing|I'll bring|I'm taking} {a cake|my glue gun|a bath bomb|my camera|a cheese knife|snacks} to {venue} {soon}"
    - "{I know where you live|I have your address}, {so I can give you a lift|I'll drop the parcel off|no need to send directions}"
