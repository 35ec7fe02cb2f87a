"""Writes reference.md from the commands and the settings: python docs/make_reference.py"""

import json
from dataclasses import asdict
from inspect import cleandoc
from pathlib import Path

from typer.main import get_command

from padacli.cli import app
from padacli.models.registry import MODELS, find_handling, find_recipe
from padacli.report.plain_tables import Table
from padacli.settings import SECTIONS, Settings
from padacli.training.protocols import find_protocol

INTRODUCTION = """# Reference

Generated from the code by `python docs/make_reference.py`. `pada --install-completion` sets up
completion in your shell.
"""


def table(header, rows):
    return Table(header, rows, range(len(header))).markdown().replace("\\`", "`").replace("\\_", "_")


def shown(value):
    return "" if value in (None, [], {}) else json.dumps(value).strip('"')


def commands():
    for name, command in get_command(app).commands.items():
        summary, _, examples = cleandoc(command.help).partition("\b")
        rows = [
            (
                " ".join(filter(None, ["/".join(each.opts + each.secondary_opts), each.metavar]))
                if each.param_type_name == "option"
                else each.metavar,
                each.help,
            )
            for each in command.params
        ]
        yield f"### pada {name}\n\n{summary.strip()}\n\n```text{examples}\n```\n\n{table(('Takes', 'Meaning'), rows)}"


def settings():
    for section, defaults in Settings().model_dump(mode="json").items():
        rows = [
            (name, shown(defaults[name]), each.description) for name, each in SECTIONS[section].model_fields.items()
        ]
        yield f"### {section}\n\n{table(('Setting', 'Default', 'Meaning'), rows)}"


def recipes():
    def unset_values(model, protocol):
        train = find_protocol(Settings(train={"model": model, "protocol": protocol})).settings.train
        values = asdict(find_recipe(train)) if find_recipe(train) else {}
        values |= asdict(find_handling(train)) | ({} if protocol == "cohort" else {"calibration": 0})
        return {name: value for name, value in values.items() if name != "input_filter"}

    def listed(values):
        return ", ".join(f"{name} {shown(value)}" for name, value in values.items())

    rows = []
    for model in MODELS:
        alone, pretrained = unset_values(model, "subject"), unset_values(model, "cohort")
        changed = {name: value for name, value in pretrained.items() if value != alone[name]}
        rows.append((model, listed({k: v for k, v in alone.items() if v and v != "never"}), listed(changed)))
    return table(("Model", "Recipe", "Changed under pooled and cohort"), rows)


def reference():
    return "\n".join(
        [
            INTRODUCTION,
            "## Commands\n",
            *commands(),
            "## Settings\n\nFor a study file, or for `--set name=value`.\n",
            *settings(),
            "## Recipes\n\nWhat each model takes for the `train` settings that are unset. The rest are off.\n",
            recipes(),
        ]
    )


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8")
