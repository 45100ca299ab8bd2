from pathlib import Path

import pytest

from peakwise.io.destination import check_destination, replacing
from peakwise.io.errors import UsageError


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in.csv", "is the input"),
        ("folder/../in.csv", "is the input"),
        ("soft.csv", "is the input"),
        ("hard.csv", "is the input"),
        ("folder", "not a regular file"),
        ("absent/out.csv", "no folder"),
        pytest.param("x" * 300 + ".csv", "too long", id="long name"),
    ],
)
def test_a_bad_destination_is_refused(tmp_path: Path, name: str, message: str) -> None:
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    (tmp_path / "folder").mkdir()
    with pytest.raises(UsageError, match=message):
        check_destination(tmp_path / name, source=source)


def test_checking_leaves_nothing_behind(tmp_path: Path) -> None:
    check_destination(tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_write_leaves_the_old_file(tmp_path: Path) -> None:
    output = tmp_path / "out.csv"
    output.write_text("old")

    def write_half() -> None:
        with replacing(output) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert output.read_text() == "old"
    assert list(tmp_path.iterdir()) == [output]


def test_replacing_keeps_links_and_permissions(tmp_path: Path) -> None:
    target, link = tmp_path / "target.csv", tmp_path / "link.csv"
    target.touch(mode=0o600)
    link.symlink_to(target)
    with replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)
