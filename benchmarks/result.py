from typing import NamedTuple


class Result(NamedTuple):
    seconds: float
    megabytes: dict[str, float]  # the peak resident memory of each process that took part


def peak_megabytes(pid: int | str = "self") -> float:
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
