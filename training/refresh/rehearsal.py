"""Made-up texts on which a version rehearses what it knows, where no corpus is at hand."""

import random
from collections.abc import Sequence

from madstream.models.text.windows import PostTokenizer
from madstream.training.synthesis.templates import generate
from madstream.training.synthesis.variation import vary

_RUDE_SHARE = 0.06


def rehearsal_texts(
    count: int,
    agreed: Sequence[str],
    disputed: Sequence[str],
    tokenizer: PostTokenizer,
    languages: Sequence[str],
    rng: random.Random,
) -> list[str]:
    """Mix generated sentences and real posts with words from all over the vocabulary.

    The posts lend their style, so that a model cannot tell a review by that alone. Those on which
    the moderators `disputed` the version lose most of their words, or rehearsal would undo them.
    """
    words = _words(tokenizer)
    rude = tokenizer.preparation.rude_words or words
    sentences = [example.text for example in generate(count // 2 + 1, rng, ["en", *languages])]
    agreed, posts = agreed or sentences, [*agreed, *disputed]

    def stranger() -> str:
        if rng.random() < _RUDE_SHARE:
            return rng.choice(rude)
        # A vocabulary begins with the commonest words, and ends with those added for abuse.
        return words[int(rng.betavariate(0.35, 0.6) * (len(words) - 1))]

    def scrambled(text: str, low: float, high: float) -> str:
        rate = rng.uniform(low, high)
        return " ".join(
            stranger() if len(word) > 3 and word[0] != "@" and rng.random() < rate else word
            for word in text.split()
        )

    def varied(texts: Sequence[str], others: Sequence[str]) -> str:
        return vary(rng.choice(texts), others, {}, rng)

    def joined() -> str:
        parts = [scrambled(rng.choice(agreed), 0.4, 0.4), varied(sentences, sentences)]
        return " ".join(rng.sample(parts, 2))

    makers = [
        lambda: rng.choice(sentences),
        lambda: scrambled(rng.choice(posts), 0.5, 1),
        lambda: scrambled(varied(agreed, sentences), 0.1, 0.6),
        lambda: scrambled(varied(sentences, agreed), 0, 0.5),
        joined,
    ]
    return [makers[number % len(makers)]() for number in range(count)]


def _words(tokenizer: PostTokenizer) -> list[str]:
    tokens = tokenizer.tokenizer
    spelt = tokens.decode_batch([[number] for number in range(tokens.get_vocab_size())])
    return [word for word in map(str.strip, spelt) if len(word) > 2 and word.isalpha()]
