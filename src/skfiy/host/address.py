"""Locates the state folder and the daemon's socket.

Every command imports this module, so it imports only what Python has already loaded.
"""

import os
import stat
import sys

# A socket's path is limited to 104 bytes on macOS and 108 on Linux.
MAX_SOCKET_PATH = 100


class UnsafeFolder(Exception):
    """A folder is not safe for private state. The message says why."""


def home_path(env: "dict[str, str]") -> str:
    """Returns the state folder: SKFIY_HOME, or else the platform's default."""
    user = env.get("HOME") or os.path.expanduser("~")
    if given := env.get("SKFIY_HOME"):
        return os.path.abspath(user + given[1:] if given.startswith("~/") else given)
    if sys.platform == "darwin":
        return os.path.join(user, "Library", "Application Support", "skfiy")
    data = env.get("XDG_DATA_HOME", "")
    return os.path.join(data if os.path.isabs(data) else f"{user}/.local/share", "skfiy")


def socket_path(home: str) -> str:
    """Returns the daemon's socket. It is in /tmp if the state folder's path is too long."""
    in_home = os.path.join(home, "daemon.sock")
    if len(os.fsencode(in_home)) <= MAX_SOCKET_PATH:
        return in_home
    from hashlib import sha256

    name = sha256(os.fsencode(os.path.realpath(home))).hexdigest()[:24]
    return f"/tmp/skfiy-{os.geteuid()}/{name}.sock"


def check_folder(path: str) -> bool:
    """Returns whether the folder exists. Raises `UnsafeFolder` unless it is the user's own."""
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
