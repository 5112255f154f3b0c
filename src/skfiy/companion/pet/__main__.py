"""The pet's process. `skfiy pet` execs it, so that none of the command line stays in memory."""

import fcntl
import os
import sys
from importlib.util import find_spec

from skfiy.host.home import Home, private_opener
from skfiy.model.errors import Fault, Refused, SkfiyError, as_skfiy_error


def main() -> int:
    if not find_spec("PySide6"):
        fix = "Install skfiy with the extra `pet`, as by `uv sync --extra pet`."
        raise Fault("program_missing", "The pet needs Qt, which is not installed.", fix)
    home = Home.of(os.environ).prepare()
    with open(home.root / "pet.lock", "ab", opener=private_opener) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            fix = "Right-click it, and choose Quit."
            raise Refused("pet_running", "The pet is already on a desktop.", fix) from None
        from skfiy.companion.pet.app import run_pet

        return run_pet(home)


try:
    sys.exit(main())
except (SkfiyError, OSError) as error:
    from skfiy.core.text import Reply

    reply = Reply(as_skfiy_error(error))
    if "--json" in sys.argv:
        print(reply.json())
    else:
        print(reply.text(), file=sys.stderr)
    sys.exit(reply.exit_code)
