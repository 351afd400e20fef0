"""The published scores that reports set beside their own."""

from importlib.resources import files
from typing import NamedTuple

import pandas as pd

PELARA_PAPER = (
    "Cheng and Hüllermeier, Probability estimation for multi-class classification "
    "based on label ranking, 2012"
)


class Source(NamedTuple):
    """Where some values of tau come from. `via` is set when they are second-hand."""

    short: str
    citation: str
    via: str = ""


_SCIKIT_LR = "the transcription in github.com/alfaro96/scikit-lr"
_KORBA = "Korba, PhD thesis, Tables 8.2 and 8.4 (mostly two decimals)"
SOURCES = {
    "huellermeier-2008": Source(
        "Hüllermeier 2008", "Hüllermeier et al., Artificial Intelligence, 2008, Table 3", _SCIKIT_LR
    ),
    "cheng-2009": Source(
        "Cheng 2009", "Cheng, Hühn and Hüllermeier, ICML 2009, Table 2", _SCIKIT_LR
    ),
    "cheng-2010": Source(
        "Cheng 2010", "Cheng, Dembczyński and Hüllermeier, ICML 2010, Table 2", _SCIKIT_LR
    ),
    "cheng-2013": Source(
        "Cheng 2013", "Cheng, Henzgen and Hüllermeier, LWA 2013, Table 2", _SCIKIT_LR
    ),
    "korba": Source("Korba", _KORBA),
    "korba-quoted": Source("Quoted by Korba", "Zhou and Qiu (LR-RF); Cheng (PL, LWD)", _KORBA),
    "gkrinias-2023": Source("Gkrinias 2023", "Gkrinias, diploma thesis, NTUA, 2023, Table 6.3"),
    "thies-2024": Source(
        "Thies 2024",
        "Thies, Alfaro and Bengs, 2024, tables in github.com/Advueu963/MORE-PLR "
        "(tau_x, which is tau where nothing ties)",
    ),
    "scikit-lr": Source("scikit-lr", "The rerun that ships with scikit-lr 0.3.0"),
}


def paper_results() -> pd.DataFrame:
    """PELARA's Tables 2 and 3: dataset, method, brier, brier_sd, fit_seconds, relative_time."""
    return _read("pelara_paper.csv")


def published_tau() -> pd.DataFrame:
    """Every known Kendall's tau: source (a key of `SOURCES`), method, missing, dataset, tau."""
    tidy = _read("tau.csv").melt(
        ["source", "method", "missing"], var_name="dataset", value_name="tau"
    )
    return tidy.dropna(ignore_index=True)


def best_published_tau() -> pd.DataFrame:
    """The highest tau per data set and deletion rate. A library's rerun is no publication."""
    values = published_tau().query("source != 'scikit-lr'")
    return values.loc[values.groupby(["missing", "dataset"])["tau"].idxmax()]


def _read(name: str) -> pd.DataFrame:
    with files("pelara.study.published").joinpath(name).open("rb") as file:
        return pd.read_csv(file)
