"""The manual's page on variants: its new variant runs, and it names all that is public."""

import re
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from peakwise import stages
from peakwise.registry import VARIANTS, method_class

PAGE = (Path(__file__).parents[2] / "docs" / "variants.md").read_text(encoding="utf-8")


def test_the_worked_variant_finds_the_blobs(device):
    names = {"__name__": __name__}
    for block in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(block, names)

    model = clone(names["ReversePeaks"](device=device)).fit(names["X"][::5])

    assert adjusted_rand_score(np.arange(3000) // 1000, names["labels"]) > 0.99
    assert adjusted_rand_score(np.arange(600) // 200, model.labels_) > 0.98


def test_every_variant_and_stage_is_on_the_page():
    assert all(f"`{name}`, `{method_class(name).__name__}`" in PAGE for name in VARIANTS)
    assert [
        name for name in stages.__all__ if f"`{name}`" not in PAGE or not getattr(stages, name).__doc__
    ] == []
