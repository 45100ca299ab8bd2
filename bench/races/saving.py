"""`peakwise predict`, which streams a file, against a script that holds the whole table."""

import contextlib
import io
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from suite.data import mixture

import peakwise as pw
from peakwise.cli.commands.predict import predict
from peakwise.io.read_options import ReadOptions

from .timing import race

_FRAMES = {"parquet": (pd.read_parquet, pd.DataFrame.to_parquet), "csv": (pd.read_csv, pd.DataFrame.to_csv)}


def fitted_and_new():
    frame = pd.DataFrame(mixture(2_200_000, 2)[0], columns=["x", "y"])
    return pw.DensityPeaks(device="cpu").fit(frame[:200_000]), frame[200_000:].reset_index(drop=True)


def label_file(ending):
    model, frame = fitted_and_new()
    with TemporaryDirectory() as folder:
        saved, source, output = (
            Path(folder, name) for name in ("model.npz", f"in.{ending}", f"out.{ending}")
        )
        read, write = _FRAMES[ending]
        model.save(saved)
        write(frame, source, index=False)

        def command():
            with contextlib.redirect_stdout(io.StringIO()):
                predict.__wrapped__(saved, source, output, reading=ReadOptions())

        def script():
            table = read(source)
            labels = pw.load(saved).predict(table)
            write(table.assign(cluster=labels), output.with_stem("script"), index=False)
            return labels

        ours, theirs, _, labels = race(command, script, peer_rounds=1)
        n_different = np.count_nonzero(read(output).cluster != labels)
    return ours, "pandas and predict", theirs, f"{n_different} labels differ"


JOBS = {f"predict, 2M x 2, {ending} to {ending}": partial(label_file, ending) for ending in _FRAMES}
