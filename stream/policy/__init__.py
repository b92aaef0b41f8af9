"""Make the decision on a post, from the model's verdict and a platform's own rules."""

from madstream.stream.policy.deciding import Policy
from madstream.stream.settings import PolicySettings

__all__ = ["Policy", "PolicySettings"]
