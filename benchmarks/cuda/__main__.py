"""Check the CUDA engine against the CPU engine, and time it beside Detoxify's architecture."""

import argparse
import os
import time
from pathlib import Path

# A forked process cannot use CUDA if an import has asked the driver whether there is a GPU.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"

import torch

from benchmarks.cuda import agreement, contenders
from benchmarks.cuda.posts import generate_posts, read_posts
from benchmarks.cuda.timing import Instances, engine_alone, in_batches
from madstream.models import MadstreamError, Moderator
from madstream.models.version import Version, bundled_repository

_PEER_BATCH = 256
_TRITON_BATCH = 512  # max_batch_size in the bundled config.pbtxt
_LARGE_BATCH = 4096
_STARTED = time.monotonic()


def say(line: str) -> None:
    print(f"[{time.monotonic() - _STARTED:4.1f} s] {line}", flush=True)


def run(sample: list[str], texts: list[str], device: str, processes: int) -> bool:
    """Check and warm up on `sample`, time on `texts`, and return whether the checks passed."""
    version = Version.open(bundled_repository())
    with Instances(processes) as instances:
        instances.load(contenders.bundled, version, device, sample)
        moderator, engine = contenders.bundled(version, device)
        hardware = torch.cuda.get_device_name() if device == "cuda" else "The CPU"
        say(f"{hardware}, {len(os.sched_getaffinity(0))} cores, torch {torch.__version__}")
        windows = [w.ids for post in map(version.tokenizer(), texts) for w in post.windows]
        tokens = sum(map(len, windows)) / len(texts)
        say(f"{len(texts):,} posts of {tokens:.1f} tokens on average")
        predict = contenders.detoxify(version, device)
        in_batches(predict, sample, _PEER_BATCH)
        instances.wait()  # their start-up would compete with whatever is timed

        agrees = True
        for line, passed in agreement.check(moderator, Moderator.load(), sample):
            say(line)
            agrees &= passed

        peer = in_batches(predict, texts, _PEER_BATCH)

        def report(name: str, rate: float) -> None:
            say(f"{name}: {rate:,.0f} posts/s, {rate / peer:.1f} × the peer")

        report(f"The peer, Detoxify's architecture in batches of {_PEER_BATCH}", peer)
        shared = f"text to verdict in {processes} processes"
        # Half of the posts each, so that no process sees one twice.
        for size, half in (_LARGE_BATCH, texts[::2]), (_TRITON_BATCH, texts[1::2]):
            report(f"Bundled, {shared}, {size:,} to a call", instances.rate(half, size))
        single = in_batches(moderator.score, texts, _LARGE_BATCH)
        report("Bundled, text to verdict in one process", single)
        report("Bundled, the engine alone", len(texts) / engine_alone(engine, windows))

        instances.load(contenders.bert_base, version, device, sample[:_PEER_BATCH])
        _, base = contenders.bert_base(version, device)
        instances.wait()
        report("BERT-base MAD, the engine alone", len(texts) / engine_alone(base, windows))
        fewer = texts[: len(texts) // 4]  # it has eight times the arithmetic
        report(f"BERT-base MAD, {shared}, none flagged", instances.rate(fewer, _LARGE_BATCH))
    return agrees


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cuda", description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", help="one post a line (default: generated)")
    for flag, default, meaning in [
        ("--limit", 25_000, "the most posts to use"),
        ("--processes", len(os.sched_getaffinity(0)), "how many share the GPU"),
    ]:
        text = f"{meaning} (default: %(default)s)"
        parser.add_argument(flag, type=int, default=default, metavar="N", help=text)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu is a trial")
    arguments = parser.parse_args()
    if min(arguments.limit, arguments.processes) < 1:
        parser.error("--limit and --processes must be 1 or more")
    try:
        file, limit = arguments.file, arguments.limit
        texts = read_posts(file)[:limit] if file else generate_posts(limit)
        if len(texts) < 10:
            parser.error("give at least 10 different posts")
        apart = min(1000, len(texts) // 5)
        sample, timed = texts[:apart], texts[apart:]
        if not run(sample, timed, arguments.device, arguments.processes):
            raise MadstreamError("the verdicts disagree: see the lines marked FAILED")
    except (MadstreamError, OSError, UnicodeError) as error:
        raise SystemExit(f"{parser.prog}: {error}") from None


if __name__ == "__main__":
    main()
