import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from madstream.cli.arguments import positive
from madstream.cli.settings import OptionalDataSettings
from madstream.cli.terminal import print_table, printable, report
from madstream.messages.errors import MadstreamError, needs_extra

if TYPE_CHECKING:
    from madstream.training.papers.tables.table import Figure, Table


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a name from --list, or a YAML or JSON recipe")
    add("--list", action="store_true", help="name the tables")
    add("--size", choices=["tiny", "small", "paper"], default="tiny", help="(default: tiny)")
    for flag, metavar, meaning in [
        ("--encoder", "[ROLE=]NAME", "use this encoder for a role (default: bert)"),
        ("--corpus", "NAME", "use this corpus or file instead of the table's"),
        ("--set", "KEY=VALUE", "change a key of every cell, as in posts=1000"),
        ("--row", "NAME", "run only this row"),
        ("--column", "NAME", "run only this column"),
    ]:
        add(flag, action="append", default=[], metavar=metavar, help=f"{meaning}; may be repeated")
    add("--seeds", type=positive, metavar="N", help="train with seeds 0 to N - 1")
    add("--finished", action="store_true", help="show the cells that are finished, and run none")
    add("--out", type=Path, default="runs/papers", metavar="DIR", help="(default: runs/papers)")
    add("--json", action="store_true", help="write JSON")


def main(settings: OptionalDataSettings, arguments: Namespace) -> int:
    with needs_extra("reproducing", "papers"):
        from madstream.training.papers.tables.recipe import bundled_titles, read_table_recipe

        if arguments.list:
            print_table([[*pair] for pair in bundled_titles().items()])
            return 0
        if not arguments.names:
            raise MadstreamError("nothing to reproduce: give a NAME from --list, or a recipe")
        for name in arguments.names:
            read_table_recipe(name)  # a wrong last name fails now, and not hours later

        from madstream.training.fitting.parallel import go_on_alone, rank
        from madstream.training.papers.runs import Runs
        from madstream.training.papers.tables.choices import Choices
        from madstream.training.papers.tables.reproduction import reproduce

        choices = Choices(
            arguments.size,
            arguments.encoder,
            arguments.seeds,
            arguments.corpus,
            arguments.set,
            arguments.row,
            arguments.column,
        )
        announce = str if rank() else report
        runs = Runs(settings.data or Path(), arguments.out, not arguments.finished, announce)
        failed = False
        for name in arguments.names:
            table = reproduce(name, choices, runs)
            failed |= any(figure.failed for figure in table.figures())
            if rank():
                continue
            if arguments.json:
                print(json.dumps({"name": name} | asdict(table)), flush=True)
            else:
                _print(table)
    go_on_alone()
    return int(failed)


def _print(table: "Table") -> None:
    figures = table.figures()
    reasons = list(dict.fromkeys(figure.missing for figure in figures if figure.missing))

    def cell(figure: "Figure") -> str:
        ours = f"not run [{reasons.index(figure.missing) + 1}]" if figure.missing else ""
        paper = "" if figure.paper is None else f" ({_shown(figure.paper)})"
        return (ours or _shown(figure.ours)) + paper

    print(printable(table.title))
    print_table(
        [["", *next(iter(table.rows.values()))]]
        + [[name, *map(cell, row.values())] for name, row in table.rows.items()]
    )
    for name, topics in table.words.items():
        print(*map(printable, [name, *topics]), sep="\n    ")
    lines = [f"[{number}] {reason}" for number, reason in enumerate(reasons, 1)]
    if any(figure.paper is not None for figure in figures):
        lines.append("The paper's figures are in brackets.")
    for title, values in [
        ("Encoders", [encoder for figure in figures for encoder in figure.encoders]),
        ("Seeds", [",".join(map(str, figure.seeds)) for figure in figures if figure.seeds]),
        ("Plots", table.plots),
    ]:
        if values:
            lines.append(f"{title}: {'; '.join(dict.fromkeys(values))}")
    print(*map(printable, lines + table.notes), "", sep="\n")
    sys.stdout.flush()


def _shown(value: float | str | None) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) < 1 else f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else value or "-"
