from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Result(NamedTuple):
    posts: int
    seconds: float
    megabytes: dict[str, float]  # the peak resident memory of each process that took part
    cpu_seconds: Mapping[str, float] = {}

    @property
    def rate(self) -> float:
        return self.posts / self.seconds


def markdown(lines: Sequence[Sequence[str]]) -> str:
    header, *body = lines
    rule = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *body])


def peak_megabytes(pid: int | str = "self") -> float:
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
