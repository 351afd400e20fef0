"""Methods in environments of their own, which conda makes from conda-forge."""

import shutil

import pytest
import sklearn

pytestmark = pytest.mark.conda

ENVIRONMENT = "channels: [conda-forge]\ndependencies: [{}]\n"
FILES = {
    "r.yaml": ENVIRONMENT.format("r-base"),
    "old.yaml": ENVIRONMENT.format("python=3.11, scikit-learn=1.5, pandas"),
    "centroids.R": """
files <- commandArgs(trailingOnly = TRUE)
train <- read.csv(files[1], check.names = FALSE)
test <- as.matrix(read.csv(files[2], check.names = FALSE))
cat("r\\n", file = "fits.txt", append = TRUE)
weights <- sapply(split(train[colnames(test)], train$target), function(rows) {
  exp(-colSums((t(test) - colMeans(rows))^2))
})
write.csv(weights / rowSums(weights), files[3], row.names = FALSE)
""",
    "bayes.py": """
import sys
import pandas as pd
import sklearn
from sklearn.naive_bayes import GaussianNB
from notes import note

note(sklearn.__version__[:3])
train, test = map(pd.read_csv, sys.argv[1:3])
model = GaussianNB().fit(train[test.columns], train.target)
pd.DataFrame(model.predict_proba(test), columns=model.classes_).to_csv(sys.argv[3], index=False)
""",
    "notes.py": "def note(text):\n    print(text, file=open('fits.txt', 'a'))\n",
}


def test_r_and_another_scikit_learn_run_in_their_environments(project):
    if not shutil.which("conda"):
        pytest.fail("needs conda on the PATH")
    assert not sklearn.__version__.startswith("1.5.")
    for name, text in FILES.items():
        (project.folder / name).write_text(text)
    fold = "{train} {test} {predictions}"
    methods = {
        "r": {
            "command": f"Rscript centroids.R {fold}",
            "files": ["centroids.R"],
            "conda": "r.yaml",
        },
        "old": {"command": f"python bayes.py {fold}", "files": ["bayes.py"], "conda": "old.yaml"},
        "new": {"estimator": "sklearn.naive_bayes.GaussianNB"},
    }
    project.configure(methods, folds=2)
    scores = project.score()
    assert scores.message.tolist() == [""] * 6
    assert project.take_fits() == ["1.5", "1.5", "r", "r"]
    brier = scores.groupby("method").brier.mean()
    assert brier["old"] == pytest.approx(brier["new"])
    assert brier["r"] < 0.5  # 2/3 without the features

    with (project.folder / "centroids.R").open("a") as script:
        script.write("invisible(0)\n")
    project.score()
    assert project.take_fits() == ["r", "r"]
