"""The docs keep up with the code."""

import json
import re

from madstream.cli.main import COMMANDS
from madstream.messages.errors import STREAM_REASONS
from madstream.messages.outputs import LabeledPost
from madstream.messages.schemas import schemas
from madstream.messages.settings import flag
from madstream.messages.text import MAX_CHARACTERS
from madstream.training.papers.experiment import LABEL_METRICS, SPAN_METRICS, Experiment, Measure
from madstream.training.papers.tables.recipe import bundled_titles
from madstream.training.recipe import Recipe
from tests.support.processes import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]


def page(name):
    return (ROOT / name).read_text("utf-8")


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.S)


def links(path):
    return re.findall(r"\]\((?!http)([^)]+)\)", prose(path))


def anchors(path):
    """Name the headings as GitHub does."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(path, link):
    name, _, anchor = link.partition("#")
    target = path.parent / name if name else path
    return target.exists() and (not anchor or anchor in anchors(target))


def test_the_schemas_are_those_of_the_messages():
    for name, text in schemas().items():
        assert page(f"docs/schemas/{name}") == text, "run `make schemas`"
    assert (
        json.loads(page("docs/schemas/post.json"))["properties"]["text"]["maxLength"]
        == MAX_CHARACTERS
    )


def test_the_example_is_a_whole_labeled_post():
    example = json.loads(
        re.findall(r"```json\n(.*?)```", page("docs/reference/messages.md"), re.S)[1]
    )
    assert LabeledPost.model_validate(example).model_dump() == example


def test_every_setting_recipe_key_and_reason_is_explained():
    settings = {
        flag(name) for command in COMMANDS.values() for name in command.settings.model_fields
    }
    for name, words in [
        ("docs/reference/settings.md", settings),
        ("docs/guides/training.md", Recipe.model_fields),
        ("docs/reference/messages.md", STREAM_REASONS),
    ]:
        assert [word for word in words if f"`{word}`" not in page(name)] == []


def test_the_python_example_runs(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", page("README.md"), re.S)
    exec(code)
    assert capsys.readouterr().out == "offensive ['idiot']\n"


def test_links_lead_to_files_and_headings():
    broken = [
        f"{path.relative_to(ROOT)}: {link}"
        for path in PAGES
        for link in links(path)
        if not leads_somewhere(path, link)
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {ROOT / link for link in links(README)}
    assert [path for path in PAGES if path not in {README, *listed}] == []


def test_every_key_and_table_of_the_experiments_is_explained():
    keys = [*Experiment.model_fields, *Measure.model_fields, *LABEL_METRICS, *SPAN_METRICS]
    assert [key for key in keys if f"`{key}`" not in page("docs/research/experiments.md")] == []
    results = page("docs/research/papers.md")
    named = re.findall(r"(?:`|reproduce )([\w.-]+)", results)
    assert [name for name in bundled_titles() if name not in named] == []
