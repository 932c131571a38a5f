"""Three hosts on a private network, which reaches nothing else. They need no privileges."""

import contextlib
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from support.cluster import Host

SUBNET = "10.99.0"


@contextlib.contextmanager
def new_namespaces(prefix: Sequence[str], *more: str) -> Iterator[int]:
    """A process that keeps a new network and a new set of mounts, until its input is closed."""
    command = [*prefix, "unshare", *more, "--net", "--mount", "sh", "-c", "echo && exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout is not None
        assert keeper.stdout.readline(), "this test needs user namespaces"
        yield keeper.pid


def entering(pid: int) -> list[str]:
    return ["nsenter", f"--target={pid}", "--user", "--preserve-credentials", "--net", "--mount"]


def run_on(host: Host, *commands: str) -> None:
    for command in commands:
        subprocess.run([*host.prefix, *command.split()], check=True)


@contextlib.contextmanager
def separate_hosts(directory: Path, only_on_first: Sequence[Path]) -> Iterator[list[Host]]:
    """Each has its own `directory`. On the others, those of `only_on_first` are empty."""
    directory.mkdir()
    own_directory = f"mount -t tmpfs own {directory}"
    with contextlib.ExitStack() as stack:
        keeper = stack.enter_context(new_namespaces([], "--user", "--map-root-user"))
        first = Host(directory, f"{SUBNET}.1", entering(keeper))
        run_on(first, own_directory, "ip link set lo up", "ip link add hub up type bridge")
        run_on(first, f"ip address add {first.address}/24 dev hub")
        hosts = [first]
        for number in [2, 3]:
            keeper = stack.enter_context(new_namespaces(first.prefix))
            host = Host(directory, f"{SUBNET}.{number}", entering(keeper))
            run_on(first, f"ip link add to{number} type veth peer name wire netns {keeper}")
            run_on(first, f"ip link set to{number} master hub up")
            run_on(host, own_directory, "ip link set lo up", "ip link set wire up")
            run_on(host, f"ip address add {host.address}/24 dev wire")
            run_on(host, *(f"mount -t tmpfs empty {hidden}" for hidden in only_on_first))
            hosts.append(host)
        yield hosts
