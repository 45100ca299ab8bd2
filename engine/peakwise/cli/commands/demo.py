"""`peakwise demo`: cluster generated points and draw them."""

from pathlib import Path
from typing import Annotated

import typer

from peakwise.cli.facts import Fact, describe_notes, print_facts
from peakwise.cli.fitting import fit_model, make_model
from peakwise.cli.report import require_module
from peakwise.cli.stopwatch import Stopwatch
from peakwise.cli.terminal import reporting_errors, working_on
from peakwise.io.destination import check_destination, replacing
from peakwise.io.errors import UsageError

_PICTURE_FORMATS = ("png", "jpg", "svg", "pdf")


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The picture: a .png, .jpg, .svg or .pdf file.")
    ] = Path("demo.png"),
    rows: Annotated[
        int, typer.Option(min=100, max=10**9, metavar="N", help="How many points to generate.")
    ] = 1_000_000,
) -> None:
    """Cluster a million generated points, and draw them."""
    with reporting_errors():
        stopwatch = Stopwatch()
        picture_format = output.suffix.lower().removeprefix(".")
        if picture_format not in _PICTURE_FORMATS:
            raise UsageError(f"the picture's name must end in one of .{', .'.join(_PICTURE_FORMATS)}")
        check_destination(output)
        require_module("peakwise.plot")
        from matplotlib.figure import Figure

        from peakwise import plot
        from peakwise.cli.commands.demo_points import demo_points
        from peakwise.cli.method_facts import describe_fit
        from peakwise.cli.summary import describe_counts
        from peakwise.metrics.labels import count_labels

        with working_on("Generating points"):
            X = demo_points(rows)
        stopwatch.lap("generate")

        model = make_model("density-peaks", stopwatch)
        notes = fit_model(model, X, stopwatch)

        with working_on(f"Drawing {output}"), replacing(output) as draft:
            figure = Figure(figsize=(9, 7.5), dpi=130, layout="constrained")
            ax = plot.clusters(X, model.labels_, figure.add_subplot(), numbered=False)
            ax.set(title=f"{rows:,} points, {model.n_clusters_:,} clusters, no parameters", aspect="equal")
            ax.set_axis_off()
            figure.savefig(draft, format=picture_format)
        stopwatch.lap("draw")
    print_facts(
        [
            Fact("Input", f"{rows:,} generated points: two rings, two moons, a spiral and four blobs"),
            *describe_fit("density-peaks", model),
            *describe_counts(count_labels(model.labels_)),
            Fact("Picture", str(output)),
            stopwatch.describe(),
            *describe_notes(notes),
        ]
    )
