"""Make a refreshed version, in which each encoder has learnt the reviews that it reads."""

import shutil
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from madstream.models.moderator import Moderator
from madstream.models.version import SECOND, SECOND_MANIFEST, Version
from madstream.training.corpora.corpus import Example
from madstream.training.refresh.fine_tuning import fine_tune

# The encoder with fewer reviews waits for this many, since a handful could only unsettle it.
_FEWEST_REVIEWS = 100


def refreshed(
    live: Version,
    reviews: Sequence[Example],
    held_out: Sequence[Example],
    traffic: Sequence[str],
    out: Path,
    say: Callable[[str], object],
) -> Version:
    """Write `out/version`. The arguments are those of `fine_tune`."""
    if not live.second:
        return fine_tune(live, reviews, held_out, traffic, out)
    moderator = Moderator.load(live.folder)
    encoder_of = cache(lambda text: moderator.encoder_of(text).folder)

    def read_by(encoder: Version, examples: Sequence[Example]) -> list[Example]:
        return [example for example in examples if encoder_of(example.text) == encoder.folder]

    def renewed(encoder: Version, place: Path) -> Version:
        own = read_by(encoder, reviews)
        if len(own) >= min(_FEWEST_REVIEWS, len(reviews) / 2):
            posts = [text for text in traffic if encoder_of(text) == encoder.folder]
            return fine_tune(encoder, own, read_by(encoder, held_out), posts, place)
        if own:
            say(
                f"the encoder of {', '.join(encoder.manifest.languages)} stays as it is: it reads "
                f"{len(own)} of the reviews, and learns from {_FEWEST_REVIEWS} or more"
            )
        encoder.copy_to(place / "version")
        return Version.open(place / "version")

    (out / SECOND).mkdir()
    draft, second = renewed(live, out), renewed(live.second, out / SECOND)
    shutil.rmtree(draft.folder / SECOND, ignore_errors=True)
    second.folder.rename(draft.folder / SECOND)
    return draft.including(SECOND_MANIFEST)
