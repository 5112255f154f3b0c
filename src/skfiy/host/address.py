"""Where the state folder and its daemon are.

Every command passes through here, so it imports only what Python has already loaded.
"""

import os
import stat
import sys

# A socket's path holds 104 bytes on macOS and 108 on Linux.
MAX_SOCKET_PATH = 100


class UnsafeFolder(Exception):
    """A folder that cannot hold private state. The message says why."""


def home_path(env: "dict[str, str]") -> str:
    user = env.get("HOME") or os.path.expanduser("~")
    if given := env.get("SKFIY_HOME"):
        return os.path.abspath(user + given[1:] if given.startswith("~/") else given)
    if sys.platform == "darwin":
        return os.path.join(user, "Library", "Application Support", "skfiy")
    data = env.get("XDG_DATA_HOME", "")
    return os.path.join(data if os.path.isabs(data) else f"{user}/.local/share", "skfiy")


def socket_path(home: str) -> str:
    beside = os.path.join(home, "daemon.sock")
    if len(os.fsencode(beside)) <= MAX_SOCKET_PATH:
        return beside
    from hashlib import sha256

    name = sha256(os.fsencode(os.path.realpath(home))).hexdigest()[:24]
    return f"/tmp/skfiy-{os.geteuid()}/{name}.sock"


def check_folder(path: str) -> bool:
    """Says whether the folder exists, and raises if something unfit stands there."""
    try:
        found = os.lstat(path)
    except FileNotFoundError:
        return False
    if stat.S_ISLNK(found.st_mode):
        raise UnsafeFolder(f"{path} is a symbolic link")
    if not stat.S_ISDIR(found.st_mode):
        raise UnsafeFolder(f"{path} is not a folder")
    if found.st_uid != os.geteuid():
        raise UnsafeFolder(f"{path} belongs to another user")
    if found.st_mode & stat.S_ISVTX:
        raise UnsafeFolder(f"{path} is shared between users")
    return True
