"""The shell commands in README.md and docs/ work."""

import functools
import os
import re
import shlex
import subprocess
import sys
from collections import Counter

import pytest

from support.compiler import ROOT
from support.manual import snippets
from support.other_runners import prism, serve
from support.words import as_lines, count_words, read_shards

TIMEOUT_S = 170
LICENSE = (ROOT / "LICENSE").read_text()
STARTS_SERVER = re.compile(r"(.*\bbuild/bin/joist serve.*) &\n")
SESSIONS = {each.page.name: each for each in snippets("sh") if STARTS_SERVER.match(each.code)}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Makes the test's folder the current one, with the files that the commands name."""
    (tmp_path / "build").symlink_to(ROOT / "build")
    (tmp_path / "LICENSE").write_text(LICENSE)
    (tmp_path / "README.md").write_text(LICENSE)
    (tmp_path / "books").mkdir()
    (tmp_path / "books" / "license").write_text(LICENSE)
    monkeypatch.chdir(tmp_path)


def run_script(script, **variables):
    """Its counts go to out/counts. Returns what it printed."""
    command = ["bash", "-e", "-c", re.sub(r"--output \S+", "--output out/counts", script)]
    return subprocess.check_output(
        command, env=os.environ | variables, text=True, timeout=TIMEOUT_S
    )


def commands_of(snippet):
    """Its lines, with continued ones joined."""
    return snippet.code.replace("\\\n", "").splitlines()


def command_with(text, page):
    commands = (command for each in snippets("sh", page) for command in commands_of(each))
    (command,) = (each for each in commands if text in each)
    return command


@pytest.fixture
def follow(checkout, tmp_path, monkeypatch):
    """Runs a page's commands beside its server, on a free port, and returns what they printed."""
    monkeypatch.setenv("HOME", str(tmp_path))

    def follow(page):
        _, server, rest = STARTS_SERVER.split(SESSIONS[page].code, maxsplit=1)

        def command_for(port):
            return ["bash", "-c", f"exec env {server} --port {port} --http-port 0"]

        with serve(command_for, tmp_path / "server.log") as endpoint:
            return run_script(rest.replace("127.0.0.1:8099", endpoint), JOIST_JOB_ENDPOINT=endpoint)

    return follow


@pytest.mark.parametrize("page", ["README.md", "sdks.md"])
def test_python_counts_words(follow, page, tmp_path):
    follow(page)

    expected = Counter(re.findall(r"[\w']+", LICENSE))
    assert read_shards(tmp_path / "out" / "counts") == as_lines(expected)


@pytest.mark.parametrize("page", ["operating.md", "durable-jobs.md"])
def test_cpp_counts_words(follow, page, tmp_path):
    follow(page)

    assert read_shards(tmp_path / "out" / "counts") == as_lines(count_words(LICENSE))


def test_cpp_counts_words_on_prism(checkout, tmp_path):
    command = command_with("localhost:8073", "cross-language.md")
    with prism(tmp_path) as endpoint:
        run_script(command.replace("localhost:8073", endpoint))

    assert read_shards(tmp_path / "out" / "counts") == as_lines(count_words(LICENSE))


@pytest.mark.full
def test_cpp_counts_words_on_flink(checkout, tmp_path):
    run_script(command_with("build/bin/wordcount", "engines.md"))

    assert read_shards(tmp_path / "out" / "counts") == as_lines(count_words(LICENSE))


@pytest.mark.full
def test_the_conformance_kit_passes(follow):
    assert "when/late" in follow("conformance.md")


def test_every_page_that_starts_a_server_is_followed():
    followed = {"README.md", "sdks.md", "operating.md", "durable-jobs.md", "conformance.md"}
    assert set(SESSIONS) == followed


@functools.cache
def help_of(program, *subcommand):
    interpreter = [sys.executable] if program.endswith(".py") else []
    command = [*interpreter, ROOT / program, *subcommand, "--help"]
    return subprocess.check_output(command, text=True, timeout=TIMEOUT_S).replace("_", "-")


# Most of the others take hours, need a cluster or root, or are the tests themselves.
@pytest.mark.parametrize("snippet", snippets("sh"), ids=str)
def test_commands_name_programs_and_flags_that_exist(snippet):
    subprocess.run(["bash", "-n"], input=snippet.code, text=True, check=True)
    for line in commands_of(snippet):
        words = shlex.split(line, comments=True)
        for index, word in enumerate(words):
            if re.match(r"(build/bin|scripts|integration|sdk-cpp|\.ci)/", word):
                assert (ROOT / word).exists()
            if re.fullmatch(r"build/bin/\w+|integration/bench/(?!chart)\w+\.py", word):
                subcommand = words[index + 1 : index + 2] if word.endswith("/joist") else []
                known = set(re.findall(r"--[\w-]+", help_of(word, *subcommand)))
                given = [each for each in words[index:] if each.startswith("--")]
                assert {flag.partition("=")[0].replace("_", "-") for flag in given} <= known
