from argparse import Namespace
from pathlib import Path

from madstream.cli.commands.evaluate import print_metrics
from madstream.cli.settings import DataSettings
from madstream.cli.terminal import report
from madstream.messages.errors import needs_extra


def main(settings: DataSettings, arguments: Namespace) -> int:
    with needs_extra("training", "train"):
        from madstream.training.recipe import read_recipe
        from madstream.training.train import train

    out = arguments.out or Path("runs", Path(arguments.recipe).stem)
    version = train(read_recipe(arguments.recipe), settings.data, out)
    print_metrics(version.manifest.metrics)
    report(f"wrote {version.folder}; the figures are of its int8 model on the dev splits")
    return 0
