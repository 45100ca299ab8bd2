"""The commands, put together."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import peakwise as pw
from peakwise.cli.commands.cluster import cluster
from peakwise.cli.commands.compare import compare
from peakwise.cli.commands.cut import cut
from peakwise.cli.commands.demo import demo
from peakwise.cli.commands.info import info
from peakwise.cli.commands.methods import methods
from peakwise.cli.commands.predict import predict
from peakwise.cli.commands.score import score
from peakwise.cli.commands.stream import stream
from peakwise.cli.commands.warmup import warmup
from peakwise.cli.parameters import JobCommand, MethodCommand
from peakwise.io.errors import quoted


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args and args[0] not in self.commands and Path(args[0]).is_file():
            ctx.fail(f"Say what to do with the file, as in: peakwise cluster {quoted(args[0])}")
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_Commands,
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
