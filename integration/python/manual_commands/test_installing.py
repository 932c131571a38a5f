"""The manual's commands that build and install: packages, a project, the service and an image."""

import json
import shlex
import shutil
import subprocess

import pytest

from manual_commands.blocks import block_with, follows
from support.checkout import BUILD_TIMEOUT_S, copy_checkout
from support.debian import AS_ROOT, booted_debian, debian_archive, owned_by_root
from support.manual import snippets
from support.services import joist_service
from support.words import LICENSE, LICENSE_COUNTS, as_lines, count_words, read_shards

pytestmark = [pytest.mark.full, pytest.mark.timeout(BUILD_TIMEOUT_S)]


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, timeout=BUILD_TIMEOUT_S, **options).strip()


@follows(block_with("install.md", "cpack"))
def test_the_packages_are_made_from_a_new_checkout(terminal, tmp_path):
    terminal.directory = tmp_path / "checkout"
    terminal.timeout_s = BUILD_TIMEOUT_S
    copy_checkout(terminal.directory)

    terminal.run_the_rest()

    packages = terminal.directory / "build" / "packages"
    for pattern in ["libjoist-dev_*_amd64.deb", "joist-*-linux-x86_64.tar.gz"]:
        assert len(list(packages.glob(pattern))) == 1
    [runtime] = packages.glob("joist_*_amd64.deb")
    contents = output_of("dpkg-deb", "--contents", runtime).split()
    for program in ["joist", "joist-boot", "joist-conform", "joist-worker"]:
        assert f"./usr/bin/{program}" in contents
    assert "./usr/lib/joist/joist-flink.jar" in contents


@follows(block_with("install.md", "CMAKE_PREFIX_PATH"))
def test_a_project_is_built_against_an_installation(terminal, programs, tmp_path):
    output_of("cmake", "--install", programs.parent, "--prefix", tmp_path / "prefix")
    project = terminal.directory = tmp_path / "project"
    (project / "books").mkdir(parents=True)
    (project / "books" / "license.txt").write_text(LICENSE)
    (project / "CMakeLists.txt").write_text(snippets("cmake", "install.md")[0].code)
    (project / "wordcount.cc").write_text(snippets("cpp", "README.md")[0].code)
    terminal.fill_in("DIR", tmp_path / "prefix")

    terminal.run_the_rest()

    output_of(project / "build" / "wordcount", cwd=project)
    assert read_shards(project / "out" / "counts") == LICENSE_COUNTS


@pytest.fixture
def debian(programs, tmp_path):
    """The prefix for a new Debian with the .deb installed, and `wordcount` and LICENSE in /mnt."""
    shared = tmp_path / "shared"
    output_of("cpack", "-G", "DEB", "--config", programs.parent / "CPackConfig.cmake", "-B", shared)
    shutil.copy(programs / "wordcount", shared)
    (shared / "LICENSE").write_text(LICENSE)
    [package] = shared.glob("joist_*.deb")
    with booted_debian(tmp_path, shared) as prefix:
        output_of(*prefix, "apt-get", "install", "--yes", f"/mnt/{package.name}")
        yield prefix


@follows(block_with("install.md", "systemctl"))
def test_systemd_runs_the_service(terminal, debian):
    def inside(command):
        return output_of(*debian, "sh", "-c", command)

    terminal.prefix, terminal.directory = debian, "/"
    assert inside("systemctl show joist --value -p ActiveState") == "inactive"

    *_, journal = terminal.run_the_rest()

    assert "Joist job server listening on" in journal
    server = inside("systemctl show joist --value -p MainPID")
    assert "--memory\0002GiB" in inside(f"cat /proc/{server}/cmdline")

    files = "--input /mnt/LICENSE --output /var/lib/joist/counts"
    inside(f"/mnt/wordcount {files} --job_endpoint 127.0.0.1:8099")
    assert sorted(inside("cat /var/lib/joist/counts-*").splitlines()) == LICENSE_COUNTS
    assert set(inside("stat --format=%U /var/lib/joist/counts-*").split()) == {"joist"}

    inside("systemctl restart joist")
    assert "DONE" in inside("joist jobs")

    inside("echo JOIST_FLAGS=--no-such-flag >/etc/default/joist && ! systemctl restart joist")
    inside("rm /etc/default/joist && systemctl restart joist && joist jobs")

    inside("apt-get remove --yes joist")
    assert inside("systemctl show joist --value -p ActiveState") == "inactive"
    assert "VERSION" in inside("ls /var/lib/joist/state")


@pytest.fixture
def buildah(tmp_path):
    """Its command, with a store of its own, in which a minimal Debian has the base image's name."""
    with owned_by_root(tmp_path / "images") as store:
        command = [*AS_ROOT, "buildah", "--storage-driver=vfs"]
        command += [f"--root={store / 'root'}", f"--runroot={store / 'run'}"]
        base = output_of(*command, "from", "scratch")
        output_of(*command, "add", base, debian_archive(), "/")
        output_of(*command, "commit", "--rm", base, "docker.io/library/debian:12-slim")
        yield command


@follows(block_with("cross-language.md", "docker build"))
def test_buildah_makes_an_image_that_runs_workers(
    terminal, on_path, buildah, server, programs, tmp_path
):
    on_path("docker", f'exec {shlex.join(buildah)} "$@"')
    terminal.fill_in("docker build", "docker build --pull-never")

    terminal.run()

    image = json.loads(output_of(*buildah, "inspect", "--type=image", "wordcount"))
    root = output_of(*buildah, "mount", output_of(*buildah, "from", "--pull-never", "wordcount"))
    bounded = ["timeout", "--foreground", "300"]  # Only root could kill it.
    worker = [*AS_ROOT, *bounded, "chroot", root, *image["OCIv1"]["config"]["Entrypoint"]]
    with joist_service(*worker, "--worker_pool=127.0.0.1:0") as pool:
        flags = [f"--job_endpoint={server.endpoint}", "--environment_type=EXTERNAL"]
        flags += [f"--environment_config={pool}", "--input=/etc/os-release", "--output=/counts"]
        output_of(programs / "wordcount", *flags)

    counts = output_of(*AS_ROOT, "chroot", root, "sh", "-c", "cat /counts-*")
    text = output_of(*AS_ROOT, "chroot", root, "cat", "/etc/os-release")
    assert sorted(counts.splitlines()) == as_lines(count_words(text))
