from pelara.study.folds.seeds import seed_from


def test_seeds_never_change():
    assert seed_from("iris", 0, 3) == 845390874


def test_names_do_not_run_together():
    assert len({seed_from("a", 11), seed_from("a1", 1), seed_from(11, "a")}) == 3
