"""What docs/install.md says: installing, the packages, and projects outside the checkout."""

import configparser
import os
import re
import shlex
import subprocess

import pytest

from support.checkout import BUILD_TIMEOUT_S, copy_checkout
from support.compiler import ROOT
from support.conformance import conform
from support.jobs import TIMEOUT_S
from support.manual import snippets
from support.server import Server
from support.words import as_lines, count_words, random_text, read_shards

TEXT = random_text(seed=1, lines=200)
FIND_PACKAGE, FETCH_CONTENT = (snippet.code for snippet in snippets("cmake", "install.md"))
WORDCOUNT = snippets("cpp", "README.md")[0].code


def run(*command, check=True, **options):
    """Returns all that the command printed."""
    result = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=BUILD_TIMEOUT_S,
        **options,
    )
    assert (result.returncode == 0) == check, result.stdout
    return result.stdout


class Project:
    """A user's CMake project, with one program."""

    def __init__(self, directory, cmake_lists, program=WORDCOUNT):
        self.directory = directory
        self.program = directory / "build" / "wordcount"
        directory.mkdir(exist_ok=True)
        (directory / "CMakeLists.txt").write_text(cmake_lists)
        (directory / "wordcount.cc").write_text(program)

    def configure(self, *flags, check=True):
        return run("cmake", "-GNinja", "-S.", "-Bbuild", *flags, check=check, cwd=self.directory)

    def build(self, *flags):
        self.configure(*flags)
        run("cmake", "--build", "build", cwd=self.directory)

    def assert_counts_words(self):
        (self.directory / "books").mkdir()
        (self.directory / "books" / "book.txt").write_text(TEXT)
        run(self.program, cwd=self.directory)
        assert read_shards(self.directory / "out" / "counts") == as_lines(count_words(TEXT))


@pytest.fixture(scope="module")
def prefix(programs, tmp_path_factory):
    """An installation, which has been moved since."""
    first = tmp_path_factory.mktemp("install") / "prefix"
    run("cmake", "--install", programs.parent, "--prefix", first)
    return first.rename(first.with_name("moved here"))


@pytest.fixture(scope="module")
def packages(programs, tmp_path_factory):
    directory = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", programs.parent / "CPackConfig.cmake", "-B", directory)
    return directory


def files_in(directory):
    return {path.relative_to(directory) for path in directory.rglob("*") if not path.is_dir()}


def test_the_installed_kit_tests_the_installed_server(prefix, tmp_path):
    server = Server(prefix / "bin" / "joist", tmp_path)
    try:
        flags = ["--filter=what/group/by_key", "--environment_type=PROCESS"]
        report = conform(prefix / "bin", tmp_path, server.endpoint, *flags)
    finally:
        server.stop()

    assert report.outcomes() == {"what/group/by_key": "passed"}


def test_the_installed_headers_are_whole_and_need_no_grpc(prefix):
    headers = files_in(prefix / "include")
    text = "".join((prefix / "include" / header).read_text() for header in headers)
    included = set(re.findall(r'^#include ["<](.*)[">]', text, re.MULTILINE))

    own = {name for name in included if name.startswith("joist/")}
    assert {"joist/pipeline.h", "joist/model/coder.h"} <= own <= {str(each) for each in headers}
    assert [name for name in included if name.startswith(("grpc", "google/", "beam/"))] == []


def test_joist_boot_is_a_link_to_the_installed_joist(prefix):
    boot = prefix / "bin" / "joist-boot"
    result = subprocess.run(
        [boot, "--id=worker"], capture_output=True, text=True, timeout=TIMEOUT_S
    )

    assert os.readlink(boot) == "joist"
    assert "--provision_endpoint is required" in result.stderr


@pytest.mark.parametrize("engine", ["flink", "spark"])
def test_an_adapter_is_installed_as_a_file(prefix, programs, engine):
    jar = f"lib/joist/joist-{engine}.jar"

    assert not (prefix / jar).is_symlink()
    assert (prefix / jar).read_bytes() == (programs.parent / jar).read_bytes()


def test_the_command_of_the_service_starts_a_durable_server(prefix, tmp_path):
    unit = configparser.ConfigParser()
    unit.read(prefix / "lib/systemd/system/joist.service")
    command = unit["Service"]["ExecStart"].replace("/var/lib/joist", str(tmp_path))
    program, subcommand, *flags, extra_flags = shlex.split(command)
    assert (subcommand, extra_flags) == ("serve", "$JOIST_FLAGS")

    assert Server(prefix / "bin" / program, tmp_path, flags).stop() == 0
    assert (tmp_path / "state" / "VERSION").exists()


def test_a_project_finds_the_installation_and_counts_words(prefix, tmp_path):
    project = Project(tmp_path, FIND_PACKAGE)
    project.build(f"-DCMAKE_PREFIX_PATH={prefix}")

    project.assert_counts_words()
    needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", project.program))
    assert {name for name in needed if not name.startswith("ld-")} <= {"libc.so.6", "libm.so.6"}


def test_a_missing_library_is_named_with_its_package(prefix, tmp_path):
    no_libraries = (
        f"set(CMAKE_FIND_ROOT_PATH {tmp_path})\nset(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)"
    )
    project = Project(
        tmp_path, FIND_PACKAGE.replace("find_package", f"{no_libraries}\nfind_package")
    )

    output = " ".join(project.configure(f"-DCMAKE_PREFIX_PATH={prefix}", check=False).split())

    assert re.search(r"joist::sdk needs .*libgrpc\+\+.* install: .*libgrpc\+\+-dev", output)


@pytest.mark.full
def test_a_program_with_only_the_sdk_and_kafka_links(prefix, tmp_path):
    lists = FIND_PACKAGE.replace("REQUIRED", "REQUIRED COMPONENTS kafka")
    source = (ROOT / "sdk-cpp/kafka/examples/kafka_copy.cc").read_text()
    project = Project(tmp_path, lists.replace("joist::joist", "joist::sdk joist::kafka"), source)
    project.build(f"-DCMAKE_PREFIX_PATH={prefix}")

    assert "--brokers" in run(project.program, "--help")


@pytest.mark.full
def test_the_pipeline_for_those_who_come_from_beam_runs(prefix, tmp_path):
    project = Project(tmp_path, FIND_PACKAGE, snippets("cpp", "coming-from-beam.md")[0].code)
    project.build(f"-DCMAKE_PREFIX_PATH={prefix}")

    run(project.program, cwd=tmp_path)

    assert read_shards(tmp_path / "out" / "totals") == ["ann: 7"]


@pytest.mark.full
def test_systemd_accepts_the_unit(prefix, tmp_path):
    unit = (prefix / "lib/systemd/system/joist.service").read_text()
    copy = tmp_path / "joist.service"
    copy.write_text(unit.replace("ExecStart=joist", f'ExecStart="{prefix}/bin/joist"'))

    assert "joist.service" not in run("systemd-analyze", "verify", copy)


@pytest.mark.full
@pytest.mark.timeout(BUILD_TIMEOUT_S)
@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_a_project_builds_against_the_unpacked_archive(packages, tmp_path, compiler):
    [archive] = packages.glob("*.tar.gz")
    run("tar", "xf", archive, "--strip-components=1", cwd=tmp_path)
    project = Project(tmp_path / "project", FIND_PACKAGE)

    flags = ["-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_CXX_COMPILER={compiler}"]
    project.build(f"-DCMAKE_PREFIX_PATH={tmp_path}", *flags)

    project.assert_counts_words()


@pytest.mark.full
@pytest.mark.timeout(BUILD_TIMEOUT_S)
def test_the_debs_hold_the_whole_installation(packages, prefix, tmp_path):
    [runtime] = packages.glob("joist_*.deb")
    [development] = packages.glob("libjoist-dev_*.deb")
    for package in (runtime, development):
        run("dpkg-deb", "--extract", package, tmp_path)

    assert files_in(tmp_path / "usr") == files_in(prefix)
    assert re.fullmatch(r"libc6 \(>= [\d.]+\)\n", run("dpkg-deb", "--field", runtime, "Depends"))


def commit_a_copy_of_the_checkout(repository):
    copy_checkout(repository)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    for command in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        run("git", *command, cwd=repository)


# Stands in for ccache. It compiles in Joist's own build directory, where the relative paths, and so
# the cache's keys, are those of the checkout's build.
SHARING_THE_CACHE = """
joist=_deps/joist-src/build
cd "$joist" || exit
for argument; do
  shift
  set -- "$@" "${argument#"$joist"/}"
done
exec ccache "$@"
"""


@pytest.mark.full
@pytest.mark.timeout(BUILD_TIMEOUT_S)
def test_a_project_fetches_joist_and_counts_words(programs, script, tmp_path):
    commit_a_copy_of_the_checkout(tmp_path / "joist")
    source = f"file://{tmp_path}/joist BINARY_DIR ${{CMAKE_BINARY_DIR}}/_deps/joist-src/build"
    source += " PATCH_COMMAND mkdir -p build"  # Cloning removes it.
    project = Project(tmp_path / "project", FETCH_CONTENT.replace("file:///path/to/joist", source))
    cache = (programs.parent / "CMakeCache.txt").read_text()
    same_flags = re.findall(r"^(?:CMAKE_BUILD_TYPE|JOIST_WERROR):.*", cache, re.MULTILINE)

    project.build(f"-DJOIST_CCACHE={script(SHARING_THE_CACHE)}", *(f"-D{f}" for f in same_flags))

    project.assert_counts_words()
    assert list((project.program.parent / "_deps/joist-src/build").glob("bin/*")) == []
