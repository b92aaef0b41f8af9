"""Fit the tokenizer and text preparation to the words of the training text."""

import json
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex
import torch
from tokenizers import Regex, Tokenizer, normalizers
from transformers import PreTrainedModel

from madstream.messages.errors import MadstreamError
from madstream.training.corpora.identities import terms_in
from madstream.training.corpora.splitting import WORD
from madstream.training.synthesis.lessons import Lesson

_RUDE_WORDS = 1500
_RUDE_SHARE = 0.75  # of the posts that hold the word are abusive
_DOUBT = 3  # normal posts that every word is taken to be in, so that a rare one is not rude by luck
# Preparation splits hashtags and shortens stretched words, unless they have a token.
_UNDONE = regex.compile(r"#\w+|\b\w*?(\w)\1\1\w*")
_FOLDING = normalizers.Sequence(
    [
        normalizers.NFKC(),
        normalizers.Replace("İ", "i"),  # its lower case has a second dot
        normalizers.Replace(Regex("[\u064b-\u0652\u0640]"), ""),  # Arabic's optional marks
        normalizers.Lowercase(),
    ]
)
_EMOJI = regex.compile(r"\p{Extended_Pictographic}")


def rude_words(lessons: Iterable[Lesson], swear_words: frozenset[str]) -> tuple[str, ...]:
    """Return the words that mostly abusive posts use, the commonest first."""
    posts: Counter[str] = Counter()
    abusive: Counter[str] = Counter()
    for lesson in lessons:
        if (chance := lesson.abusiveness) is not None:
            words = [w for w in set(WORD.findall(lesson.text.lower())) if _is_plain(w)]
            posts.update(words)
            abusive.update(words if chance >= 0.5 else ())
    rude = {word for word in posts if abusive[word] >= _RUDE_SHARE * (posts[word] + _DOUBT)}
    rude = {word for word in rude if not terms_in(word)}  # abuse names those whom it is aimed at
    rude |= set(filter(_is_plain, swear_words))
    return tuple(sorted(rude, key=lambda word: (-abusive[word], word))[:_RUDE_WORDS])


def _is_plain(word: str) -> bool:
    return len(word) > 2 and word.isascii() and word.isalpha()


@torch.no_grad()
def add_words(
    tokenizer: Tokenizer, encoder: PreTrainedModel, texts: Iterable[str], count: int
) -> Tokenizer:
    """Give a token to every emoji, and to the `count` commonest words that take several.

    Each starts as the mean of its pieces, or of its Unicode name's. Posts get shorter in tokens,
    which is faster.
    """
    document = json.loads(tokenizer.to_str())
    if document["model"]["type"] != "WordPiece":
        raise MadstreamError("new_words needs a WordPiece tokenizer, as BERT has: leave it out")
    vocabulary = document["model"]["vocab"]
    found: Counter[str] = Counter()
    for text in texts:
        words = WORD.findall(_UNDONE.sub(" ", tokenizer.normalizer.normalize_str(text)))
        found.update(word for word in dict.fromkeys(words) if word not in vocabulary)
    meanings = {word: word for word in [w for w, _ in found.most_common() if _is_plain(w)][:count]}
    for emoji in _EMOJI.findall("".join(map(chr, range(sys.maxunicode)))):
        if emoji not in vocabulary and (name := unicodedata.name(emoji, "")):
            meanings[emoji] = name.lower().removesuffix(" sign")

    old = encoder.get_input_embeddings().get_parameter("weight")
    means = torch.stack(
        [
            old[tokenizer.encode(meaning, add_special_tokens=False).ids].mean(0)
            for meaning in meanings.values()
        ]
    )
    means *= old.norm(dim=1).mean() / means.norm(dim=1, keepdim=True)
    first = len(old)
    vocabulary |= {word: number for number, word in enumerate(meanings, first)}
    encoder.resize_token_embeddings(first + len(means), mean_resizing=False).weight[first:] = means
    return Tokenizer.from_str(json.dumps(document))


@torch.no_grad()
def keep_words(
    tokenizer: Tokenizer, encoder: PreTrainedModel, texts: Iterable[str], count: int
) -> Tokenizer:
    """Cut a vocabulary to `count` lower-case tokens: every character, and what `texts` use most.

    A token in lower case takes the embedding of its commonest spelling.
    """
    document = json.loads(tokenizer.to_str())
    if document["model"]["type"] != "Unigram":
        raise MadstreamError("kept_words needs a Unigram tokenizer, as XLM-R has: leave it out")
    # The special tokens come first, and keep their numbers.
    special = [each for at, each in enumerate(document["added_tokens"]) if each["id"] == at]
    pieces: dict[str, tuple[int, float]] = {}
    for row, (piece, score) in enumerate(document["model"]["vocab"]):
        if row < len(special):
            pieces[piece] = row, score
        elif score < 0:
            pieces.setdefault(_FOLDING.normalize_str(piece), (row, round(score, 2)))
    pieces.pop("", None)

    def tokenizer_of(kept: Iterable[str]) -> Tokenizer:
        model = document["model"] | {"vocab": [[piece, pieces[piece][1]] for piece in kept]}
        made = Tokenizer.from_str(json.dumps(document | {"model": model, "added_tokens": special}))
        made.normalizer = _FOLDING
        made.no_padding()
        return made

    whole, names = tokenizer_of(pieces), list(pieces)
    used = Counter(names[number] for text in texts for number in whole.encode(text).ids)
    needed = {*names[: len(special)], *(piece for piece in names if len(piece) == 1)}
    chosen = set(sorted(names, key=lambda piece: (piece not in needed, -used[piece]))[:count])
    kept = [piece for piece in names if piece in chosen]
    rows = encoder.get_input_embeddings().get_parameter("weight")[[pieces[p][0] for p in kept]]
    encoder.resize_token_embeddings(len(kept)).weight[:] = rows
    return tokenizer_of(kept)
