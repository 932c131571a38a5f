"""Starts Beam's Python harness. Run as: python -c TEXT check|run PYTHON_VERSION BEAM_VERSION

An empty version means any. `check` only compares the versions.
"""

from __future__ import annotations  # So that an old interpreter gets as far as the comparison.

import sys

# With -c or -m, Python looks for modules in the working directory first, so a `random.py` there
# would replace the library's. The flag -P prevents that only from Python 3.11 on.
if "" in sys.path:
    sys.path.remove("")

import os
import site
import subprocess
import venv
from importlib import metadata
from pathlib import Path

RUN_MODULE = """
import sys
sys.path[:] = filter(None, sys.path)
{}
import runpy
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""

# Without its cloud extras Beam logs while it is imported, which makes Python add a handler. That
# would repeat all later messages on standard error.
LOG_ONCE = "import apache_beam, logging; logging.root.handlers.clear()"
HARNESS = "apache_beam.runners.worker.sdk_worker_main"


def module_command(python: str, module: str, first: str = "") -> list[str]:
    """As `python -m module`, but it imports nothing from the working directory."""
    return [python, "-c", RUN_MODULE.format(first), module]


def check_versions(python_version: str, beam_version: str) -> None:
    """Pickled functions load only in the versions that wrote them."""
    try:
        found_beam = metadata.version("apache-beam")
    except metadata.PackageNotFoundError:
        found_beam = ""
    found_python = f"{sys.version_info.major}.{sys.version_info.minor}"
    # The images of development versions end in ".dev", and the packages in ".dev0".
    is_same_beam = beam_version in ("", found_beam) or f"{beam_version}0" == found_beam
    if not found_beam or not is_same_beam or python_version not in ("", found_python):
        needed = describe(python_version, f"apache-beam {beam_version}".strip())
        found = describe(found_python, f"apache-beam {found_beam}" if found_beam else "no Beam")
        sys.exit(f"The pipeline needs {needed}, but {sys.executable} is {found}.")


def describe(python_version: str, beam: str) -> str:
    return f"Python {python_version}".strip() + f" with {beam}"


def installations(staged: Path) -> list[list[str]]:
    """pip's arguments for files of requirements, --extra_package and --setup_file."""
    requirements = [*staged.glob("requirements.txt"), *sorted(staged.glob("*.pip-requirements"))]
    found = [["--requirement", str(path)] for path in requirements]
    if (staged / "extra_packages.txt").exists():
        for name in (staged / "extra_packages.txt").read_text().splitlines():
            # The first replaces a package of the same version, and the second adds what it needs.
            found.append(["--force-reinstall", "--no-deps", str(staged / name)])
            found.append([str(staged / name)])
    if (staged / "workflow.tar.gz").exists():
        found.append([str(staged / "workflow.tar.gz")])
    return found


def make_overlay(directory: Path) -> str:
    """Returns a Python that sees this one's packages, and installs into `directory` alone."""
    venv.create(directory, symlinks=True)
    inherited = site.getsitepackages()
    if site.ENABLE_USER_SITE:
        inherited.insert(0, site.getusersitepackages())
    lines = [f"import site; site.addsitedir({path!r})\n" for path in inherited]
    (next(directory.glob("lib/*/site-packages")) / "inherited.pth").write_text("".join(lines))
    return str(directory / "bin" / "python")


def install_packages(directory: Path) -> str:
    """Returns a Python that has the packages which the pipeline staged."""
    staged = directory / "staged"
    wanted = installations(staged)
    if not wanted:
        return sys.executable
    python = make_overlay(directory / "venv")
    pip = [*module_command(python, "pip"), "install", "--quiet", "--disable-pip-version-check"]
    for arguments in wanted:
        command = [*pip, "--find-links", str(staged), *arguments]
        # An index is asked only for what was not staged.
        offline = subprocess.run([*command, "--no-index"], capture_output=True, check=False)
        if offline.returncode != 0 and subprocess.run(command, check=False).returncode != 0:
            sys.exit(f"pip could not install the pipeline's {Path(arguments[-1]).name}.")
    return python


def main(action: str, python_version: str, beam_version: str) -> None:
    check_versions(python_version, beam_version)
    if action == "run":
        python = install_packages(Path(os.environ["SEMI_PERSISTENT_DIRECTORY"]))
        os.execv(python, module_command(python, HARNESS, LOG_ONCE))


if __name__ == "__main__":
    main(*sys.argv[1:])
