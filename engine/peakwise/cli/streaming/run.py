"""One run of `peakwise stream`: from batches of rows to the output, with checkpoints on the way."""

import copy
import time
from typing import BinaryIO

from peakwise.cli.streaming.batches import Batches
from peakwise.cli.streaming.journal import Checkpoint, GrowingFile, InputCheck, Mark, Position
from peakwise.cli.streaming.labelling import Labeller


def run_plainly(batches: Batches, labeller: Labeller, output: BinaryIO) -> None:
    output.write(batches.header)
    for batch in batches:
        output.writelines(labeller.take(batch))
        output.flush()
    output.write(labeller.finish_chunk() + batches.rest)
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
    for batch in batches:
        reading.follow(batch.X)
        if position is None:  # before any output, which would else have no owner
            position = Position(Mark().plus(batch.X[:-1][: labeller.model.chunk_size].astype(float)))
            checkpoint.save(labeller.model, position)
        finished, early = labeller.take(batch)
        if not output.mark.length:
            output.write(batches.header)
        if finished:
            output.write(finished)
            written = output.mark
        output.write(early)
        if finished and reading.has_passed and time.monotonic() - saved_at >= seconds:
            output.sync()
            checkpoint.save(labeller.model, Position(reading.covering(labeller.n_learnt), written))
            saved_at = time.monotonic()
    reading.finish()
    model, read = copy.deepcopy(labeller.model), reading.covering(labeller.n_learnt)
    output.write(labeller.finish_chunk() + batches.rest)
    output.finish()
    checkpoint.save(model, Position(read, written, output.mark.length))
