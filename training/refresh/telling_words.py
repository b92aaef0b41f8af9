"""Find the words about which reviews say something that the version does not know."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_FEWEST_POSTS = 2
_STANDARD_ERRORS = 2.5


def surely_misjudged(
    posts: Sequence[set[int]], errors: Sequence[float], size: int
) -> NDArray[np.float64]:
    """Say for each of `size` tokens, from 0 to 1, how surely the version errs one way on its posts.

    `errors` has, for each post, what the moderator said less the version's probability of it. What
    chance could explain counts for nothing.
    """
    tokens = np.array([token for post in posts for token in post], np.int64)
    excess = np.repeat(np.subtract(errors, np.mean(errors)), [len(post) for post in posts])
    counts, sums = np.bincount(tokens, minlength=size), np.bincount(tokens, excess, size)
    by_chance = _STANDARD_ERRORS**2 * np.var(errors) * counts
    shares = 1 - by_chance / np.maximum(sums**2, 1e-9)
    return np.where(counts >= _FEWEST_POSTS, np.sqrt(shares.clip(0)), 0)
