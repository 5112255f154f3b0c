import subprocess
import sys

import psutil

from skfiy.host.processes import ProcessIdentity
from skfiy.verify import processes
from skfiy.verify.models import Launch

CAT = ["/bin/cat"]
# Its child has another session and no environment, so only its descent ties it to the subject.
PARENT = f"""
import subprocess
child = subprocess.Popen({CAT}, env={{}}, start_new_session=True)
print(child.pid, flush=True)
child.wait()
"""


def test_a_descendant_may_end_during_the_scan(monkeypatch, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", PARENT], **pipes) as subject,
        subprocess.Popen(CAT, env={processes.HOME_MARKER: str(tmp_path)}, **pipes) as marked,
        subprocess.Popen(CAT, **pipes),
    ):
        child, known = (
            int(subject.stdout.readline()),
            ProcessIdentity.of(psutil.Process(subject.pid)),
        )
        launch = Launch(
            purpose="", executable="", home=str(tmp_path), launcher=known, subject=known
        )

        def walk_and_then_end(walk=processes.user_processes):
            yield from walk()
            subject.communicate()

        monkeypatch.setattr(processes, "user_processes", walk_and_then_end)
        assert {each.pid for each in processes.launch_processes(launch)} == {
            subject.pid,
            child,
            marked.pid,
        }
