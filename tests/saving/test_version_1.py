"""Files of format version 1 open, and give the answers that they gave when they were made."""

import pytest

from peakwise.saving.files import load_with_extra
from tests.saving.comparing import assert_same
from tests.saving.make_fixtures import FOLDER, NAMES, answers


@pytest.mark.parametrize("name", NAMES)
def test_an_old_file_gives_its_old_answers(name):
    path = FOLDER / f"{name}.npz"
    assert path.exists(), "Run python -m tests.saving.make_fixtures"
    model, extra = load_with_extra(path)

    found = answers(model, extra["new"])

    assert type(model).__name__ == name.partition("-")[0]
    assert_same({key: found[key] for key in extra["answers"]}, extra["answers"])
