"""The state of a tree of files, for tests that it is left as it was."""

import hashlib
import os
from pathlib import Path

# A file with the same inode, size and time has the same bytes, and need not be read twice.
KNOWN = {}


def digest(path):
    status = path.lstat()
    if path.is_symlink():
        return os.readlink(path)
    if path.is_dir():
        return oct(status.st_mode)
    key = (status.st_ino, status.st_size, status.st_mtime_ns)
    if key not in KNOWN:
        hashed = hashlib.sha1()
        with path.open("rb") as file:
            while piece := file.read(1 << 20):
                hashed.update(piece)
        KNOWN[key] = hashed.hexdigest()
    return f"{status.st_mode:o} {KNOWN[key]}"


def hashes(root):
    paths = (Path(at, name) for at, folders, files in os.walk(root) for name in folders + files)
    return {str(path.relative_to(root)): digest(path) for path in paths}
