"""The manual's commands for Beam's own SDKs, expansion services and runners."""

import os
import random
import re
import subprocess
from collections import Counter

import pyarrow
import pyarrow.parquet
import pytest

from manual_commands.blocks import block_with, follows
from support import go_sdk, java
from support.words import LICENSE, LICENSE_COUNTS, as_lines, read_shards


@pytest.fixture
def quiet_java(terminal):
    """The terminal's JVMs can resolve only `localhost`."""
    terminal.variables["JDK_JAVA_OPTIONS"] = " ".join(java.options())


@follows(*(block_with(page, "examples.wordcount") for page in ["README.md", "sdks.md"]))
def test_python_counts_words(terminal, tmp_path):
    terminal.start_joist()

    terminal.run()

    expected = Counter(re.findall(r"[\w']+", LICENSE))
    assert read_shards(tmp_path / "tmp" / "counts") == as_lines(expected)


@pytest.mark.full
@follows(block_with("sdks.md", "my.Main"))
def test_java_counts_words(terminal, quiet_java, start_server, tmp_path):
    terminal.fill_in("127.0.0.1:8099", start_server("--without-docker").endpoint)
    terminal.fill_in("CLASS_PATH", os.pathsep.join(map(str, [java.classes(), *java.jars()])))
    terminal.fill_in("my.Main", "joist.pipelines.WordCount")

    terminal.run(f"--input={tmp_path}/LICENSE", f"--output={tmp_path}/out/counts")

    assert read_shards(tmp_path / "out" / "counts") == LICENSE_COUNTS


@follows(block_with("sdks.md", "go run"))
def test_a_go_program_runs(terminal, on_path, server):
    on_path("go", f'exec {go_sdk.GO} "$@"')
    terminal.directory = go_sdk.MODULE / "squares"
    terminal.fill_in("127.0.0.1:8099", server.endpoint)

    assert sorted(re.findall(r"(?m)^square (\d+)$", terminal.run())) == ["1", "4", "9"]


@follows(block_with("cross-language.md", "parquet_totals"))
def test_cpp_reads_and_writes_parquet_through_python(terminal, tmp_path):
    draw = random.Random(1)
    purchases = [
        {"cents": draw.randrange(2**31), "shop": 0.5, "user": f"user{draw.randrange(40)}"}
        for _ in range(2000)
    ]
    for part in range(2):
        table = pyarrow.Table.from_pylist(purchases[part::2])
        pyarrow.parquet.write_table(table, tmp_path / f"purchases-{part}")
    expected = Counter()
    for purchase in purchases:
        expected[purchase["user"]] += purchase["cents"]

    terminal.start(8097)
    terminal.run_the_rest()

    tables = [pyarrow.parquet.read_table(shard) for shard in tmp_path.glob("totals-*")]
    totals = [(row["user"], row["cents"]) for table in tables for row in table.to_pylist()]
    assert sorted(totals) == sorted(expected.items())


@pytest.mark.full
@follows(block_with("cross-language.md", "ExpansionService"))
def test_javas_service_expands_a_transform_and_runs_it(terminal, quiet_java, programs):
    service = terminal.start(8098)

    command = [programs / "cross_language_cases", "--case=java_source", f"--java={service}"]
    command.append(f"--transform={java.GENERATE_SEQUENCE}")
    result = subprocess.run(command, capture_output=True, text=True, timeout=java.TIMEOUT_S)

    assert result.returncode == 0, result.stderr  # The pipeline asserts its own results.


@follows(block_with("cross-language.md", "localhost:8073"))
def test_cpp_counts_words_on_prism(terminal, prism, tmp_path):
    terminal.fill_in("localhost:8073", prism)

    terminal.run()

    assert read_shards(tmp_path / "tmp" / "counts") == LICENSE_COUNTS
