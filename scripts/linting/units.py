"""Translation units: how clang should parse each, and which of the project's files it reads."""

import dataclasses
import functools
import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Unit:
    source: Path
    language_flags: tuple[str, ...]  # The standard and the macros.
    include_flags: tuple[str, ...]  # Pairs, such as "-I", DIRECTORY.
    prefix_header: Path | None = None  # What the build precompiles and includes first.

    @property
    def flags(self) -> tuple[str, ...]:
        return (*self.language_flags, *self.include_flags)

    @functools.cached_property
    def inputs(self) -> frozenset[Path]:
        """The source and every header under ROOT that it may include, whatever #if says."""
        directories = [Path(directory) for directory in self.include_flags[1::2]]
        own_directories = [path for path in directories if path.is_relative_to(ROOT)]
        found = {self.source}
        pending = [self.source]
        while pending:
            headers = set(included_by(pending.pop(), own_directories)) - found
            found |= headers
            pending += headers
        return frozenset(found)


@functools.cache
def include_names(file: Path) -> list[str]:
    return INCLUDE.findall(file.read_text())


def included_by(file: Path, directories: Sequence[Path]) -> Iterator[Path]:
    for name in include_names(file):
        for directory in (file.parent, *directories):
            if (directory / name).is_file():
                yield Path(os.path.normpath(directory / name))


def parse_command(source: Path, command: str) -> Unit:
    """Keeps the flags that change what the code means. The others are meant for GCC."""
    language: list[str] = []
    includes: list[str] = []
    prefix_header = None
    words = iter(shlex.split(command))
    for word in words:
        if word.startswith(("-std=", "-D")):
            language.append(word)
        elif word == "-isystem":
            includes += [word, os.path.normpath(next(words))]
        elif word.startswith("-I"):
            directory = os.path.normpath(word.removeprefix("-I"))
            is_generated = Path(directory).is_relative_to(BUILD)
            includes += ["-isystem" if is_generated else "-I", directory]
        elif word == "-include":
            prefix_header = Path(next(words))
            if "<joist/" in prefix_header.read_text():  # Precompiling would hide our own headers.
                prefix_header = BUILD / "CMakeFiles/joist_pch_common.dir/cmake_pch.hxx"
    return Unit(source, tuple(language), tuple(includes), prefix_header)


def compiled_units() -> list[Unit]:
    """One unit for each hand-written source that the build knows."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    return [
        parse_command(source, command)
        for source, command in commands.items()
        if not source.is_relative_to(BUILD)
    ]
