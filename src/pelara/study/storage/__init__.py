"""The files that folds leave behind."""

FORMAT_VERSION = 1  # of stored predictions and scores
