"""Data that needs no file: scikit-learn's, two ranking sets derived from it, and made-up trips."""

import numpy as np
from sklearn import datasets
from sklearn.naive_bayes import GaussianNB

from pelara.rankings import from_scores
from pelara.study.data.dataset import Dataset
from pelara.study.data.synthetic import synthetic_trips


def embedded_dataset(name: str) -> Dataset:
    if name == "trips-items":
        return synthetic_trips()
    if name == "iris-ranking":
        return _iris_ranking()
    if name == "diabetes-ranking":
        return _diabetes_ranking()
    load = {"iris": datasets.load_iris, "wine": datasets.load_wine, "digits": datasets.load_digits}
    bunch = load[name](as_frame=True)
    labels = [str(label) for label in bunch.target_names]
    return Dataset("classification", bunch.data.astype(np.float64), bunch.target.to_numpy(), labels)


def _iris_ranking() -> Dataset:
    """The species in the order of their probability under naive Bayes."""
    iris = embedded_dataset("iris")
    scores = GaussianNB().fit(iris.features, iris.target).predict_log_proba(iris.features)
    return Dataset("ranking", iris.features, from_scores(scores, break_ties=True), iris.labels)


def _diabetes_ranking() -> Dataset:
    """Five standardised blood values, highest first, from the patient's other measurements."""
    frame = datasets.load_diabetes(as_frame=True).frame.rename(columns={"target": "progression"})
    blood = {"s1": "cholesterol", "s2": "LDL", "s3": "HDL", "s5": "triglycerides", "s6": "glucose"}
    positions = from_scores(frame[list(blood)].to_numpy(), break_ties=True)
    return Dataset("ranking", frame.drop(columns=list(blood)), positions, list(blood.values()))
