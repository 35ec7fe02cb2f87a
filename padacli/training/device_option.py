"""`--device`, as far as it can be settled without loading torch. Its name travels to wherever a job runs."""

from padacli.errors import UsageError


def check_device(name: str, is_local: bool = True) -> None:
    """Refuse an unknown name, and a GPU that this machine lacks if the jobs run here."""
    if name not in ("auto", "cpu", "cuda"):
        raise UsageError(f"--device takes auto, cpu or cuda, not '{name}'")
    if name == "cuda" and is_local:
        import torch

        if not torch.cuda.is_available():
            raise UsageError("--device cuda: torch finds no usable GPU; use --device cpu")
