"""The manual's commands, study files and Python run as printed, on simulated recordings."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from typer.main import get_command

from padacli.cli import app
from padacli.models import registry
from padacli.settings.resolving import file_layer, merge
from tests.helpers import COMMAND, simulated_edf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = get_command(app).commands
# These need the network, a second terminal, a cluster, or markers and files that only the example's reader has.
ONLY_PARSED = re.compile(r"^live |^replay |moabb|--scheduler|left=11|published\.csv|\.cnt")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def calls(text):
    return [shlex.split(line.partition(">")[0], comments=True)[1:] for line in text.splitlines() if line[:5] == "pada "]


def parse(name, *arguments):
    COMMANDS[name].make_context(name, list(arguments))


@pytest.fixture(autouse=True)
def one_epoch(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")  # workers would not see the shortened recipes
    monkeypatch.setattr(registry, "_USERS", replace(registry._USERS, epochs=1))
    for name, model in registry.MODELS.items():
        if model.recipe:
            short = replace(model, recipe=replace(model.recipe, epochs=1), pretraining={"epochs": 1})
            monkeypatch.setitem(registry.MODELS, name, short)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=pytest.mark.slow if page.stem == "studies" else ())
        for page in PAGES
        if page.stem != "reference"
    ],
)
def test_examples(pada, cohort, page):
    Path("raw").symlink_to(cohort)
    simulated_edf("new/day1/S09.edf", seed=1, n_trials=16)
    simulated_edf("new/day2/S09.edf", seed=2)
    simulated_edf("new.edf", rename={"left_hand": "go", "right_hand": "go"})
    if page.stem in ("studies", "python", "files"):  # they go on from the README
        pada("preprocess", "raw", "out.h5", "--no-ica")
        for model in ("pada", "ts-lr"):
            pada("train", "out.h5", "--model", model)
        pada("evaluate")
    if page.stem == "own-models":
        pada("preprocess", "raw", "out.h5", "--no-ica", "--subjects", "1")
        Path("net.py").write_text(blocks(page, "python")[0])
    for arguments in calls("".join(blocks(page, "sh"))):
        parse(*arguments)
        if not ONLY_PARSED.search(" ".join(arguments)):
            pada(*arguments)
    for text in blocks(page, "yaml"):
        Path("study.yaml").write_text(text)
        merge([file_layer("study.yaml")])
    exec("".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.is_file()
        assert not anchor or re.search(rf"^#+ {anchor.replace('-', '[ -]')}$", linked.read_text("utf-8"), re.I | re.M)


def test_the_reference_is_current(monkeypatch):
    monkeypatch.undo()
    made = runpy.run_path(ROOT / "docs/make_reference.py")["reference"]()
    assert made == (ROOT / "docs/reference.md").read_text("utf-8"), "run: python docs/make_reference.py"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_examples_that_parse(pada, name):
    examples = calls("\n".join(line.strip() for line in pada(name, "--help").out.splitlines()))
    assert any(arguments[0] == name for arguments in examples)
    for arguments in examples:
        parse(*arguments)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(("typed", "offered"), [("pada noi", "noise-test"), ("pada train x.h5 --fr", "--from")])
def test_shell_completion(typed, offered):
    script = f"""
        eval "$(_PADA_COMPLETE=source_bash pada)"
        COMP_WORDS=({typed}) COMP_CWORD={typed.count(" ")}
        _pada_completion pada
        echo "${{COMPREPLY[@]}}"
    """
    environment = os.environ | {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [offered]
