import subprocess
import sys

import pytest

pytestmark = pytest.mark.install


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_runs_studies_in_an_empty_folder(project, root, tmp_path, source):
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, root], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        requirement = f"git+{root.as_uri()}"
    environment = tmp_path / "new environment"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin/pip", "install", "--quiet", requirement], check=True)

    pelara = environment / "bin" / "pelara"
    compare = [pelara, "compare", "table.csv", "--target", "kind", "--folds", "3", "--repeats", "1"]
    if source == "wheel":
        assert str(root) not in project.run(pelara, "run", "quick")
        assert (project.scores("quick").status == "ok").all()
    else:  # the same files, so their kernels need not be compiled again
        compare += ["--methods", "sklearn.naive_bayes.GaussianNB"]
    project.run(*compare)
    assert (project.scores("table").status == "ok").all()
    assert (project.folder / "results/table/report.html").exists()
