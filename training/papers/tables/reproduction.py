"""Take a table's recipe to its figures."""

from dataclasses import asdict
from pathlib import Path

from transformers.utils import logging

from madstream.messages.errors import MadstreamError
from madstream.training.papers.result_cache import write_json
from madstream.training.papers.runs import Runs
from madstream.training.papers.tables.choices import Choices
from madstream.training.papers.tables.grid import fill_grid
from madstream.training.papers.tables.recipe import Grid, read_table_recipe
from madstream.training.papers.tables.table import Table


def reproduce(name: str, choices: Choices, runs: Runs) -> Table:
    """Run what the table lacks, and write it and its plots in `runs.out`."""
    recipe = read_table_recipe(name)
    stem = f"{Path(name).stem if Path(name).is_file() else name}-{choices.size_name}"
    # It would report the unused and the new heads of each of dozens of models.
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    if isinstance(recipe, Grid):
        table = fill_grid(recipe, choices, runs, runs.out / f"{stem}.png")
    else:
        # spaCy takes seconds to import.
        from madstream.training.papers.tables.topic_tables import fill_exploration

        table = fill_exploration(recipe, choices, runs, runs.out / f"{stem}.png")
    faults = [figure.missing for figure in table.figures() if figure.failed]
    if faults and all(figure.ours is None for figure in table.figures()):
        raise MadstreamError(faults[0])
    write_json(runs.out / f"{stem}.json", asdict(table), indent=2)
    return table
