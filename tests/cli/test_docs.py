import re
from pathlib import Path

from eigenlens.cli.commands import app

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def test_the_walk_through_iris_quotes_what_is_printed(cli):
    summary, classes = re.findall(r"```text\n(.*?)```", page("iris.md"), re.DOTALL)
    assert cli("fit", "iris.csv").out == summary
    assert cli("fit", "iris.csv", "--classify", "species").out.endswith(classes)


def test_every_flag_and_json_key_is_documented(cli):
    text = page("command-line.md")
    for command in app.commands.values():
        for flag in (p.secondary_opts or p.opts for p in command.params if p.opts[0][0] == "-"):
            assert f"`{flag[-1]}" in text
    options = ["--details", "--outliers", "--rotate=promax", "--bootstrap=20", "--classify=species"]
    for key in cli("fit", "iris.csv", "--json", *options).json:
        assert f"`{key}`" in text
