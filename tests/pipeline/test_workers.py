import subprocess
import sys

# A script of its own, since a process has only one fork server.
SCRIPT = """
import os, threading, time
from pelara.pipeline import workers

SLOW_TO_COMPILE = '''
import os, time, numba
def waits(): pass
@numba.extending.overload(waits)
def _():
    open("compiling", "w").close()
    while not os.path.exists("seen"):
        time.sleep(0.01)
    return lambda: None
numba.njit(lambda: waits())()
'''
workers.start_server(lambda: ([], 0))
assert not workers.is_compiling()
task = threading.Thread(target=workers.call, args=("builtins:exec", SLOW_TO_COMPILE, {}))
task.start()
while not (os.path.exists("compiling") and workers.is_compiling()):
    time.sleep(0.01)
open("seen", "w").close()
task.join()
assert not workers.is_compiling()
"""


def test_loading_and_compiling_are_told_from_work(tmp_path):
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, check=True, timeout=120)


def test_an_interrupt_while_the_server_starts_ends_it_without_a_traceback():
    script = """
import os, signal, time
from multiprocessing import forkserver
from pelara.pipeline import workers
workers.start_server(lambda: ([], 0))
pid = forkserver._forkserver._forkserver_pid
time.sleep(0.03)
os.kill(pid, signal.SIGINT)
assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, b"")
