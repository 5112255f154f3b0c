import subprocess
import sys

import psutil

from skfiy.host.processes import ProcessIdentity
from skfiy.verify import family
from skfiy.verify.attempts import Launch

CAT = ["/bin/cat"]
# Its child has another session and no environment, so only its descent ties it to the subject.
PARENT = f"""
import subprocess
child = subprocess.Popen({CAT}, env={{}}, start_new_session=True)
print(child.pid, flush=True)
child.wait()
"""


def test_a_descendant_may_end_while_the_family_is_sought(monkeypatch, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", PARENT], **pipes) as subject,
        subprocess.Popen(CAT, env={family.MARK: str(tmp_path)}, **pipes) as marked,
        subprocess.Popen(CAT, **pipes),
    ):
        child, known = (
            int(subject.stdout.readline()),
            ProcessIdentity.of(psutil.Process(subject.pid)),
        )
        launch = Launch(
            purpose="", executable="", home=str(tmp_path), launcher=known, subject=known
        )

        def walk_and_then_end(walk=family.of_this_user):
            yield from walk()
            subject.communicate()

        monkeypatch.setattr(family, "of_this_user", walk_and_then_end)
        assert {each.pid for each in family.family_of(launch, 0)} == {
            subject.pid,
            child,
            marked.pid,
        }
