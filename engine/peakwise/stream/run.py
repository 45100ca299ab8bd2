"""One run of `peakwise stream`: from batches of rows to the output, with checkpoints on the way."""

import copy
import time
from collections.abc import Iterable
from typing import BinaryIO

from peakwise.io.table import Matrix, Table

from .journal import Checkpoint, GrowingFile, InputCheck, Mark, Position
from .labelling import Labeller

Batches = Iterable[tuple[Table, Matrix]]


def run_plainly(batches: Batches, labeller: Labeller, output: BinaryIO) -> None:
    output.write(labeller.writer.csv_header())
    for batch, X in batches:
        output.write(labeller.take(batch, X))
        output.flush()
    output.write(labeller.finish_chunk())
    output.flush()


def run_with_checkpoints(
    batches: Batches,
    labeller: Labeller,
    output: GrowingFile,
    checkpoint: Checkpoint,
    position: Position | None,
    seconds: float,
) -> None:
    """Go on from `position`. A checkpoint always stands at the end of a whole chunk."""
    reading, written = InputCheck((position or Position()).read), output.mark
    saved_at = time.monotonic()
    for batch, X in batches:
        reading.follow(X)
        if position is None:  # before any output, which would else have no owner
            position = Position(Mark().plus(X[:-1][: labeller.model.chunk_size]))
            checkpoint.save(labeller.model, position)
        n_learnt, text = labeller.n_learnt, labeller.take(batch, X)
        if not output.mark.length:
            output.write(labeller.writer.csv_header())
        if labeller.n_learnt == n_learnt:
            output.write(text)
            continue
        n_finished = len(text) - labeller.n_unfinished_bytes
        output.write(text[:n_finished])
        written = output.mark
        output.write(text[n_finished:])
        if reading.has_passed and time.monotonic() - saved_at >= seconds:
            output.sync()
            checkpoint.save(labeller.model, Position(reading.covering(labeller.n_learnt), written))
            saved_at = time.monotonic()
    reading.finish()
    model, read = copy.deepcopy(labeller.model), reading.covering(labeller.n_learnt)
    output.write(labeller.finish_chunk())
    output.finish()
    checkpoint.save(model, Position(read, written, output.mark.length))
