"""What a Python worker can import: the packages that its pipeline staged, and no stray file."""

import importlib
import importlib.util
import zipfile

import apache_beam as beam
import pytest
from apache_beam.transforms.environments import PyPIArtifactRegistry

from support.environments import boot_flags

MODULE = "joist_test_answer"
ON_HOST = ["--environment_type=DOCKER", "--without_docker=true"]

OWN_BACKEND = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """
import shutil

def build_wheel(directory, *_settings):
    shutil.copy("{wheel}", directory)
    return "{wheel}"
"""


def write_wheel(directory):
    path = directory / f"{MODULE}-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{MODULE}.py", "ANSWER = 42\n")
        info = f"{MODULE}-1.0.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {MODULE}\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


def extra_package(directory):
    return [f"--extra_package={write_wheel(directory)}"]


def requirements_file(directory):
    write_wheel(directory)  # The client's pip finds it in its cache, and stages it.
    path = directory / "requirements.txt"
    path.write_text(f"{MODULE}==1.0\n")
    return [f"--requirements_file={path}", f"--requirements_cache={directory}"]


def setup_file(directory):
    """A source package with a build backend of its own, since pip would download setuptools."""
    wheel = write_wheel(directory).name
    files = {
        "setup.py": "import setuptools; setuptools.setup(py_modules=['backend'])",
        "MANIFEST.in": f"include {wheel}",
        "setup.cfg": f"[metadata]\nname = {MODULE}\nversion = 1.0",
        "pyproject.toml": OWN_BACKEND,
        "backend.py": BACKEND.format(wheel=wheel),
    }
    for name, text in files.items():
        (directory / name).write_text(text)
    return [f"--setup_file={directory / 'setup.py'}"]


@pytest.fixture
def littered_server(start_server, monkeypatch, tmp_path):
    """A server whose working directory has namesakes of modules that every worker imports."""
    directory = tmp_path / "littered"
    directory.mkdir()
    for name in "random", "subprocess", "runpy", "pip", "apache_beam":
        (directory / f"{name}.py").write_text(f"raise SystemExit('the stray {name}.py ran')\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")  # For the client and the workers.
    with monkeypatch.context() as patch:
        patch.chdir(directory)
        return start_server()


@pytest.mark.parametrize(
    ("stage", "start"),
    [
        (extra_package, "boot"),
        (requirements_file, "host"),
        pytest.param(setup_file, "host", marks=pytest.mark.full),
        pytest.param(extra_package, "host", marks=pytest.mark.full),
        pytest.param(requirements_file, "boot", marks=pytest.mark.full),
        pytest.param(setup_file, "boot", marks=pytest.mark.full),
    ],
)
def test_a_staged_package_is_installed_for_the_worker_alone(
    stage, start, littered_server, options, outcome, programs, tmp_path
):
    (tmp_path / "package").mkdir()
    flags = [*stage(tmp_path / "package"), *(ON_HOST if start == "host" else boot_flags(programs))]
    name = MODULE

    with beam.Pipeline(options=options(*flags, "--parallelism=1", on=littered_server)) as pipeline:
        answers = pipeline | beam.Impulse() | beam.Map(lambda _: __import__(name).ANSWER)
        outcome.watch("seen", answers)

    outcome.expect("seen", [42])
    importlib.invalidate_caches()
    assert importlib.util.find_spec(MODULE) is None


def test_a_requirement_that_a_transform_has_registered_is_installed(
    littered_server, options, outcome, monkeypatch, tmp_path
):
    write_wheel(tmp_path)
    monkeypatch.setattr(PyPIArtifactRegistry, "_registered_artifacts", set())
    PyPIArtifactRegistry.register_artifact(MODULE, "==1.0")
    flags = [*ON_HOST, f"--requirements_cache={tmp_path}", "--parallelism=1"]
    name = MODULE

    with beam.Pipeline(options=options(*flags, on=littered_server)) as pipeline:
        answers = pipeline | beam.Impulse() | beam.Map(lambda _: __import__(name).ANSWER)
        outcome.watch("seen", answers)

    outcome.expect("seen", [42])


def test_a_worker_reads_the_working_directory_but_imports_nothing_from_it(
    littered_server, options, outcome
):
    def look_around(_):
        with open("random.py") as stray:
            return "stray" in stray.read(), hasattr(__import__("random"), "shuffle")

    with beam.Pipeline(options=options(*ON_HOST, on=littered_server)) as pipeline:
        outcome.watch("seen", pipeline | beam.Impulse() | beam.Map(look_around))

    outcome.expect("seen", [(True, True)])
