import subprocess
import sys


def test_the_daemon_starts_without_the_code_of_a_step():
    program = "import sys, skfiy.daemon.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"skfiy.core.gate", "skfiy.core.run", "skfiy.core.step"}.intersection(loaded)
