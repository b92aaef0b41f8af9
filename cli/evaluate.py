import json
import sys
from argparse import Namespace

from madstream.cli.settings import EvaluateSettings
from madstream.models.moderator import Moderator
from madstream.models.version import Metrics
from madstream.training.evaluation import evaluate


def main(settings: EvaluateSettings, arguments: Namespace) -> int:
    moderator = Moderator.load(settings.model, device=settings.device, threads=settings.threads)
    metrics = evaluate(moderator, settings.data, arguments.split, arguments.corpus)
    if arguments.json or not sys.stdout.isatty():
        print(json.dumps(metrics, indent=2))
    else:
        print_metrics(metrics)
    return 0


def print_metrics(metrics: Metrics) -> None:
    names = list(dict.fromkeys(name for figures in metrics.values() for name in figures))
    width = max(map(len, metrics))
    print(" " * width, *(f"{name:>14}" for name in names))
    for corpus, figures in metrics.items():
        cells = (f"{figures[name]:g}" if name in figures else "" for name in names)
        print(corpus.ljust(width), *(f"{cell:>14}" for cell in cells))
