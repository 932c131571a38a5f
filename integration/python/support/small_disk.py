"""A real disk that is nearly full: a tmpfs that only one server sees."""

import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

# The mount is private to the process, and ends with it.
PRIVATE_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]


def may_mount() -> bool:
    probe = [*PRIVATE_MOUNTS, "mount", "-t", "tmpfs", "probe", tempfile.gettempdir()]
    if not shutil.which("unshare"):
        return False
    return subprocess.run(probe, capture_output=True).returncode == 0


def with_small_disk(program: Path, mount_point: Path, size: int) -> Path:
    """Writes a script, beside the mount point, that runs `program` with the disk in place."""
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "small", str(mount_point)]
    script = f'{shlex.join(mount)} && exec "$0" "$@"'
    wrapper = mount_point.with_name(program.name)
    command = shlex.join([*PRIVATE_MOUNTS, "sh", "-c", script, str(program)])
    wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    wrapper.chmod(0o755)
    return wrapper
