"""The pretrained decoder that comes with pada."""

from pathlib import Path

from padacli.storage.run import Run

NAME = "imagery"
FOLDER = Path(__file__).parents[1] / "pretrained" / NAME


def is_shipped(folder: Path) -> bool:
    """Whether a RUN names it. A run of the user's own in a folder of that name comes first."""
    is_own = Run(folder).has_models() or (folder / "bases").is_dir()
    return str(folder).casefold() == NAME and not is_own


def path() -> Path:
    """The file of its seed 0."""
    return min(FOLDER.glob("bases/*/*.safetensors"))
