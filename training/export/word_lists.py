"""Find the words that tell each of a recipe's languages from the others."""

import random
from collections import Counter, defaultdict

from madstream.models.text.language import words_of
from madstream.models.text.preparation import Preparation, prepare
from madstream.training.corpora.collected import language_of_corpus
from madstream.training.fitting.mixture import Mixture
from madstream.training.recipe import Recipe
from madstream.training.synthesis.templates import generate

_WORDS_A_LANGUAGE = 12_000
_FEWEST_POSTS = 3
_LEAST_SHARE = 0.75  # of the sum of a word's rates in every language
_GENERATED_POSTS = 8000
_BY_SCRIPT = {"zh", "ko"}  # the detector needs no list for these


def telling_words(recipe: Recipe, mixture: Mixture) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = defaultdict(list)
    for name, examples in mixture.examples.items():
        texts[language_of_corpus(name)] += (example.text for example in examples)
    rates, counts, plain = {}, {}, Preparation()
    for language in sorted(set(recipe.languages) - _BY_SCRIPT):
        made_up = generate(_GENERATED_POSTS, random.Random(recipe.seed), [language])
        posts = texts[language] + [example.text for example in made_up]
        counts[language] = Counter(
            word for post in posts for word in dict.fromkeys(words_of(prepare(post, plain).text))
        )
        total = counts[language].total()
        rates[language] = Counter({word: n / total for word, n in counts[language].items()})

    def tells(word: str, language: str) -> bool:
        is_own = rates[language][word] >= _LEAST_SHARE * sum(r[word] for r in rates.values())
        return is_own and counts[language][word] >= _FEWEST_POSTS and len(word) > 1

    return {
        language: [w for w, _ in found.most_common() if tells(w, language)][:_WORDS_A_LANGUAGE]
        for language, found in counts.items()
    }
