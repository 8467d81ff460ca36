"""A simulation's curves as JSON, as a table and as a plot."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from methods.selection.learning_curves import Curves
from methods.selection.strategies.registry import RANDOM
from methods.stats.estimates import Estimate

ROWS = 5


def as_json(curves: Curves) -> dict[str, Any]:
    figures = {"auroc": curves.auroc, "gain": curves.gain, "labels_saved": curves.saved}
    return {
        "labels": curves.labels.tolist(),
        "strategies": {
            strategy: {
                name: list(map(_finite, figure(strategy)))
                for name, figure in figures.items()
                if strategy != RANDOM or name == "auroc"
            }
            for strategy in curves.aurocs
        },
    }


def as_lines(curves: Curves) -> Iterator[str]:
    """A few budgets of each strategy."""
    shown = np.unique(np.linspace(0, len(curves.labels) - 1, ROWS).round().astype(int))
    for strategy in curves.aurocs:
        yield strategy
        aurocs, saved = curves.auroc(strategy), curves.saved(strategy)
        for budget in shown:
            line = f"{curves.labels[budget]:>7,} labels: AUROC {with_interval(aurocs[budget])}"
            saving = f"; labels saved {with_interval(saved[budget], 0)}"
            yield line if strategy == RANDOM else line + saving


def with_interval(estimate: Estimate, places: int = 3) -> str:
    value, low, high = (
        f"{each:z.{places}f}" if math.isfinite(each) else "under 0"
        for each in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value} ({low} to {high})"


def _finite(estimate: Estimate) -> dict[str, float | None]:
    """JSON has no infinity."""
    return {name: each if math.isfinite(each) else None for name, each in asdict(estimate).items()}


def plot(curves: Curves, title: str, file: Path) -> None:
    figure = Figure(figsize=(11, 4.6), dpi=130, layout="constrained")
    absolute, relative = figure.subplots(1, 2)
    for number, strategy in enumerate(curves.aurocs):
        colour = f"C{number - 1}" if number else "0.35"
        for axes, estimates in (
            (absolute, curves.auroc(strategy)),
            (relative, curves.gain(strategy)),
        ):
            values, low, high = np.transpose([(e.value, e.low, e.high) for e in estimates])
            axes.plot(curves.labels, values, ".-", color=colour, label=strategy)
            axes.fill_between(curves.labels, low, high, color=colour, alpha=0.12, linewidth=0)
    for axes, name in (absolute, "AUROC"), (relative, "Gain over random"):
        axes.set(xlabel="Training labels", ylabel=name)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    absolute.legend(frameon=False, loc="lower right")
    figure.suptitle(title, parse_math=False)
    figure.savefig(file)
