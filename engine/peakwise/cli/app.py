"""The commands, put together."""

from typing import Annotated

import typer

import peakwise as pw
from peakwise.cli.cluster import cluster
from peakwise.cli.compare import compare
from peakwise.cli.cut import cut
from peakwise.cli.demo import demo
from peakwise.cli.info import info
from peakwise.cli.methods import methods
from peakwise.cli.parameters import JobCommand, MethodCommand
from peakwise.cli.predict import predict
from peakwise.cli.score import score
from peakwise.cli.stream import stream
from peakwise.cli.warmup import warmup

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=MethodCommand)(cluster)
app.command(cls=JobCommand)(predict)
app.command(cls=JobCommand)(cut)
app.command(cls=MethodCommand)(stream)
app.command(cls=MethodCommand)(compare)
app.command(cls=JobCommand)(score)
app.command(cls=JobCommand)(methods)
app.command(cls=JobCommand)(demo)
app.command()(info)
app.command()(warmup)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"peakwise {pw.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the clusters in a table of millions of rows, with nothing to tune."""
