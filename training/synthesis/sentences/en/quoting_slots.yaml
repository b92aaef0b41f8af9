# Model-written frames that pass a post on with no objection. … stands for the post.
quoting: ["…", "…", "> …", "RT …", "quote: …", "he said …", "She wrote: …", "they say …", "People are saying …",
  "a friend told me: …", "As my dad always says, …", "… - anonymous", "… said the man", "… lol", "Overheard: …",
  "somebody posted …", "One user commented: …", "I heard this today: …", "in his words, …", "My neighbour says …",
  "… is what she said", "just quoting: …", "The sign read …", "A wise man once said …", "and then he goes …",
  "not my words: …", "Somebody told me …", "hypothetically, …", "he replied, …", "From the comments: …",
  "My boss emailed: …", "Our coach shouted, …", "my sister just messaged me …", "A customer wrote, …", "My teacher muttered, …",
  "The driver yelled …", "my roommate goes …", "Her brother answered, …", "A stranger told us, …", "my ex sent me this: …",
  "The caption was …", "Grandma whispered, …", "His reply: …", "my landlord put it like this: …", "… my cousin added",
  "The guy next to me said, …", "My friend's bio reads …", "I got a DM saying …", "Our manager announced, …", "… she typed",
  "él dijo: …", "ele disse: …", "il a dit : …", "er sagte: …", "ha detto: …", "он сказал: …", "… dedi",
  "قال: …", "उसने कहा: …", "他说：…", "… 라고 했다"]
