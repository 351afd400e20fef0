import subprocess
import sys
import time

from joblib.externals.loky import ProcessPoolExecutor

from pelara.study.fitting.timing import stopwatch

SPIN = "import time\nstart = time.process_time()\nwhile time.process_time() < start + 0.1: pass"
SLOW_START = """
import time
from sklearn.naive_bayes import GaussianNB

class Model(GaussianNB):
    fits = 0

    def fit(self, X, y):
        Model.fits += 1
        time.sleep({seconds} if Model.fits == 1 else 0)
        return super().fit(X, y)
"""


def test_cpu_time_counts_children_dead_or_alive_but_no_waiting():
    with ProcessPoolExecutor(1) as pool:
        pool.submit(int).result()
        with stopwatch("fit") as alive:
            pool.submit(exec, SPIN, {}).result()
        with stopwatch("fit") as waiting:
            time.sleep(0.1)
    with stopwatch("fit") as ended:
        subprocess.run([sys.executable, "-c", SPIN], check=True)
    assert waiting["fit_cpu_seconds"] < 0.05 < waiting["fit_seconds"]
    assert min(ended["fit_cpu_seconds"], alive["fit_cpu_seconds"]) > 0.05


def test_only_a_quick_method_is_timed_again(run, table, tmp_path):
    for name, seconds in (("quick_start", 0.1), ("slow_start", 1.3)):
        (tmp_path / f"{name}.py").write_text(SLOW_START.format(seconds=seconds))
        _, facts = run(table, file=f"{name}.py", estimator="Model")
        assert sys.modules[name].Model.fits == (2 if seconds < 1 else 1)
        assert (facts["fit_seconds"] < seconds) == (seconds < 1)
