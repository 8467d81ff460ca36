"""The learning curve: AUROC against the number of training labels."""

from frontend.charts.chart import Axis, Chart, Dot, Series
from learning.analysis.learning_curve import CurvePoint


def learning_curve_chart(points: list[CurvePoint]) -> Chart:
    """A model that was scored on an earlier validation set has a hollow dot.

    The line joins only the models that were made as the newest was.
    """
    dots = [
        Dot(
            point.labels,
            point.auroc,
            css_class="" if point.gain else "earlier",
            tooltip=f"Model {point.number}: {point.auroc.value:.3f}",
        )
        for point in points
    ]
    line = [(point.labels, point.auroc.value) for point in points if point.same_method]
    lowest = min(0.9, *(dot.y.low for dot in dots))
    return Chart(
        "AUROC against training labels. The table below has the figures.",
        Axis.covering(0, max(dot.x for dot in dots), "Training labels", spec=",.0f", unit=1),
        Axis.covering(lowest, 1, "AUROC", spec=".2f", unit=0.01),
        [Series(line, dots)],
    )
