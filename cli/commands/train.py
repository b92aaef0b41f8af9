from argparse import ArgumentParser, Namespace
from pathlib import Path

from madstream.cli.settings import DataSettings
from madstream.cli.terminal import print_metrics, report
from madstream.messages.errors import needs_extra


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a YAML or JSON file, or `default`")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="folder of the run (default: runs/RECIPE)"
    )


def main(settings: DataSettings, arguments: Namespace) -> int:
    with needs_extra("training", "train"):
        from madstream.training.recipe import read_recipe
        from madstream.training.train import train

    out = arguments.out or Path("runs", Path(arguments.recipe).stem)
    version = train(read_recipe(arguments.recipe), settings.data, out)
    print_metrics(version.manifest.metrics)
    report(f"wrote {version.folder}; the figures are of its int8 model on the dev splits")
    return 0
