import time

import pytest

from pelara.study.config.methods import Method
from pelara.study.planning.used_files import SUFFIX, FileWatch, are_unchanged


@pytest.mark.parametrize(
    ("name", "counts"),
    [("a.txt", True), (".env", True), ("link", True), ("shared/b.txt", True), (".tool/c", False)],
)
def test_an_edit_to_a_file_that_was_opened_is_noticed(tmp_path, name, counts):
    project, elsewhere = tmp_path / "project", tmp_path / "elsewhere"
    (project / ".tool").mkdir(parents=True)
    elsewhere.mkdir()
    (project / "link").symlink_to(elsewhere / "linked.txt")
    (project / "shared").symlink_to(elsewhere)
    for file in (project / name, project / "always.txt"):
        file.write_text("0.5")
    time.sleep(0.02)  # Only files that are older than the fold count.

    method = Method("m", {"estimator": "sklearn.dummy.DummyClassifier"}, project)
    watch = FileWatch(method, [])
    assert (project / name).read_text() == (project / "always.txt").read_text()
    watch.save(tmp_path / "fold.npz")
    note = (tmp_path / "fold").with_suffix(SUFFIX).read_text()
    assert are_unchanged(note, method.home)
    (project / name).write_text("0.95")
    assert are_unchanged(note, method.home) != counts
