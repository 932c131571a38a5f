"""Runs clang-tidy on the given C++ files, and remembers the passes.

Usage: tidy.py CACHE_DIRECTORY FILE...

A header is checked as part of every given source that includes it, or else of the smallest
source that does. Two things keep this affordable: own_code_only.cc, and precompiled third-party
and generated headers.
"""

import functools
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from units import BUILD, ROOT, Unit, compiled_units

CLANG = "clang++-19"
CLANG_TIDY = "clang-tidy-19"
HERE = Path(__file__).resolve().parent
PLUGIN = Unit(
    HERE / "own_code_only.cc", ("-std=c++20", "-DNDEBUG"), ("-isystem", "/usr/lib/llvm-19/include")
)
FINDING_START = re.compile(r"^(?=\S+:\d+:\d+: (?:fatal )?error: )", re.MULTILINE)

# What a precompiled header is made from: its text and its flags.
Preamble = tuple[str, tuple[str, ...]]


def digest(parts: Iterable[str]) -> str:
    """Is the same in every checkout."""
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


@functools.cache
def file_digest(path: Path) -> str:
    return digest([str(path), path.read_text()])


@functools.cache
def tool_digest() -> str:
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True).partition("\n")[0]
    return digest([version, file_digest(PLUGIN.source)])


def pass_key(unit: Unit) -> str:
    configuration = [directory / ".clang-tidy" for directory in unit.source.parents]
    files = [path for path in configuration if path.is_relative_to(ROOT) and path.exists()]
    files += [HERE / "tidy.py", *sorted(unit.inputs)]
    prefix = unit.prefix_header.read_text() if unit.prefix_header else ""
    return digest([tool_digest(), prefix, *unit.flags, *map(file_digest, files)])


def select_units(files: list[Path]) -> tuple[list[Unit], list[Path]]:
    """The units that cover `files`, and the files that no unit reaches."""
    units = [*compiled_units(), PLUGIN]
    selected = [unit for unit in units if unit.source in files]
    unreached = []
    for file in files:
        if any(file in unit.inputs for unit in selected):
            continue
        if readers := [unit for unit in units if file in unit.inputs]:
            selected.append(min(readers, key=lambda unit: len(unit.inputs)))
        else:
            unreached.append(file)
    return selected, unreached


def build_plugin(cache: Path) -> Path:
    plugin = cache / f"own_code_only-{tool_digest()[:16]}.so"
    if not plugin.exists():
        partial = plugin.with_suffix(f".{os.getpid()}")
        command = [CLANG, *PLUGIN.flags, "-shared", "-fPIC", str(PLUGIN.source), "-o", str(partial)]
        subprocess.run(command, check=True)
        partial.rename(plugin)
    return plugin


def preamble_of(unit: Unit) -> Preamble | None:
    """The build's own precompiled header, with all of the model's protos if the unit uses one."""
    if unit.prefix_header is None:
        return None
    headers = [unit.prefix_header]
    flags = [flag for flag in unit.language_flags if not flag.startswith("-DJOIST_")]
    root = BUILD / "model" / "proto"
    if generated := [path for path in unit.inputs if path.is_relative_to(root)]:
        needs_grpc = any(path.name.endswith(".grpc.pb.h") for path in generated)
        headers += [h for h in sorted(root.rglob("*.pb.h")) if needs_grpc or ".grpc." not in h.name]
        flags += ["-isystem", str(root)]
    # Headers are system headers by way of the file that includes them.
    text = "#pragma clang system_header\n" + "".join(f'#include "{h}"\n' for h in headers)
    return text, tuple(flags)


def precompile(preamble: Preamble, scratch: Path) -> Path:
    text, flags = preamble
    header = scratch / f"{digest([text, *flags])}.h"
    header.write_text(text)
    output = header.with_suffix(".pch")
    command = [CLANG, *flags, "-w", "-fpch-instantiate-templates", "-include", str(header)]
    subprocess.run([*command, "-x", "c++-header", os.devnull, "-o", str(output)], check=True)
    return output


def findings_in(unit: Unit, plugin: Path, precompiled: Path | None) -> list[str]:
    command = [CLANG_TIDY, "--quiet", f"--load={plugin}", str(unit.source), "--", *unit.flags]
    if precompiled:
        command += ["-include-pch", str(precompiled)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == 0:
        return []
    findings = [text for text in FINDING_START.split(result.stdout) if text]
    return findings or [f"{unit.source}: {CLANG_TIDY} failed:\n{result.stderr}"]


def check_plugin(plugin: Path, scratch: Path) -> None:
    """A plugin that hid too much would make every file pass."""
    (scratch / ".clang-tidy").write_text((ROOT / ".clang-tidy").read_text())
    (scratch / "planted.h").write_text("inline int* InHeader() { return 0; }\n")
    (scratch / "planted.cc").write_text('#include "planted.h"\nint MisnamedInSource;\n')
    findings = findings_in(Unit(scratch / "planted.cc", ("-std=c++20",), ()), plugin, None)
    if len(findings) != 2:
        sys.exit(f"{CLANG_TIDY} did not find the two planted faults:\n{''.join(findings)}")


def check(units: list[Unit], cache: Path, scratch: Path) -> int:
    """Prints each finding once, records the passes, and returns how many units failed."""
    plugin = build_plugin(cache)
    check_plugin(plugin, scratch)
    keys = {unit: pass_key(unit) for unit in units}  # Before anyone can edit the files.
    preambles = {preamble for unit in units if (preamble := preamble_of(unit))}
    failures = 0
    printed: set[str] = set()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        precompiled = {each: pool.submit(precompile, each, scratch) for each in preambles}

        def run(unit: Unit) -> list[str]:
            preamble = preamble_of(unit)
            return findings_in(unit, plugin, precompiled[preamble].result() if preamble else None)

        for unit, findings in zip(units, pool.map(run, units), strict=True):
            if findings:
                failures += 1
            else:
                (cache / keys[unit]).touch()
            for finding in findings:
                if (headline := finding.partition("\n")[0]) not in printed:
                    printed.add(headline)
                    print(finding.replace(f"{ROOT}/", ""), end="", flush=True)
    return failures


def ninja(*arguments: str) -> str:
    result = subprocess.run(["ninja", "-C", BUILD, *arguments], capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stdout + result.stderr)
    return result.stdout


def generate_headers() -> None:
    """Also brings the compile commands up to date."""
    ninja("build.ninja")
    if headers := re.findall(r"^([^/].*\.pb\.h): ", ninja("-t", "targets", "all"), re.MULTILINE):
        ninja(*headers)


def main(cache: Path, files: list[Path]) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    generate_headers()
    units, unreached = select_units(files)
    for file in unreached:
        print(f"{file.relative_to(ROOT)}: error: no CMake target compiles or includes this file")
    stale = [unit for unit in units if not (cache / pass_key(unit)).exists()]
    failures = 0
    if stale:
        with tempfile.TemporaryDirectory(prefix="joist-lint-") as scratch:
            failures = check(stale, cache, Path(scratch))
    print(f"{len(units)} sources: {len(units) - len(stale)} unchanged, {failures} with findings")
    return 1 if failures or unreached else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]]))
