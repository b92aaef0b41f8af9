"""The docs keep up with the code."""

import json
import re

from madstream.cli.main import COMMANDS
from madstream.cli.settings import flag
from madstream.messages.errors import STREAM_REASONS
from madstream.messages.event import MAX_CHARACTERS
from madstream.messages.outputs import LabeledPost
from madstream.messages.schemas import schemas
from madstream.training.papers.experiment import LABEL_METRICS, SPAN_METRICS, Experiment, Measure
from madstream.training.papers.tables.recipe import bundled_titles
from madstream.training.recipe import Recipe
from tests.support.processes import ROOT


def page(name):
    return (ROOT / name).read_text("utf-8")


def test_the_schemas_are_those_of_the_messages():
    for name, text in schemas().items():
        assert page(f"docs/schemas/{name}") == text, "run `make schemas`"
    assert (
        json.loads(page("docs/schemas/post.json"))["properties"]["text"]["maxLength"]
        == MAX_CHARACTERS
    )


def test_the_example_is_a_whole_labeled_post():
    example = json.loads(re.findall(r"```json\n(.*?)```", page("docs/messages.md"), re.S)[1])
    assert LabeledPost.model_validate(example).model_dump() == example


def test_every_setting_recipe_key_and_reason_is_explained():
    settings = {
        flag(name) for command in COMMANDS.values() for name in command.settings.model_fields
    }
    for name, words in [
        ("docs/settings.md", settings),
        ("docs/training.md", Recipe.model_fields),
        ("docs/messages.md", STREAM_REASONS),
    ]:
        assert [word for word in words if f"`{word}`" not in page(name)] == []


def test_the_python_example_runs(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", page("README.md"), re.S)
    exec(code)
    assert capsys.readouterr().out == "offensive ['idiot']\n"


def test_links_lead_to_files():
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", path.read_text("utf-8")):
            assert (path.parent / target).exists(), (path, target)


def test_every_key_and_table_of_the_experiments_is_explained():
    keys = [*Experiment.model_fields, *Measure.model_fields, *LABEL_METRICS, *SPAN_METRICS]
    assert [key for key in keys if f"`{key}`" not in page("docs/experiments.md")] == []
    results = page("docs/papers.md")
    assert [name for name in bundled_titles() if f"reproduce {name} " not in results] == []
