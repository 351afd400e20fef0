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
    assert str(root) not in project.run(pelara, "run", "quick")
    assert (project.scores("quick").status == "ok").all()
    project.run(pelara, "compare", "table.csv", "--target", "kind")
    assert (project.scores("table").status == "ok").all()
    assert (project.folder / "results/table/report.html").exists()
