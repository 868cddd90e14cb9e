"""Figures, from plain arrays. They use no pyplot, so they need no display and keep no global state."""

from pathlib import Path

from matplotlib.figure import Figure

from mudsem_torch.errors import MudsemError

INK, ACCENT, MUTED = "#22303c", "#d9541e", "#8a97a3"


def save_figure(figure: Figure, path: Path) -> None:
    """In the format that the suffix names."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise MudsemError(f"a figure is saved as .png, .svg or .pdf, not as {path.name}")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
