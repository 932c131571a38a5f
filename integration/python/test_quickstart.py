"""scripts/quickstart, on a checkout that is already set up and built."""

import subprocess
from pathlib import Path

from support.words import LICENSE, as_lines, count_words, read_shards

ROOT = Path(__file__).resolve().parents[2]
OUTPUT = ROOT / "build" / "quickstart" / "counts"


def quickstart(*arguments, cwd):
    command = [ROOT / "scripts" / "quickstart", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def section(report, heading):
    (paragraph,) = [text for text in report.split("\n\n") if text.startswith(heading)]
    return [line.strip() for line in paragraph.splitlines()[1:]]


def test_it_prints_the_top_words_the_stages_and_the_output(tmp_path):
    counts = count_words(LICENSE)
    ranked = sorted(counts, key=lambda word: (-counts[word], word))

    result = quickstart(cwd=tmp_path)

    assert result.returncode == 0, result.stderr
    top_words = section(result.stdout, "The most frequent words")
    assert top_words == [f"{word}: {counts[word]}" for word in ranked[:10]]
    stages = section(result.stdout, "The stages that ran")
    assert len(stages) > 1
    assert any("Count" in stage for stage in stages)
    assert result.stdout.endswith(f"{OUTPUT}-*\n")
    assert read_shards(OUTPUT) == as_lines(counts)


def test_it_counts_a_file_named_relative_to_the_caller(tmp_path):
    (tmp_path / "my notes.txt").write_text("to be or not to be\n")

    result = quickstart("my notes.txt", cwd=tmp_path)

    assert result.returncode == 0, result.stderr
    assert section(result.stdout, "The most frequent") == ["be: 2", "to: 2", "not: 1", "or: 1"]


def test_a_missing_file_is_one_line(tmp_path):
    result = quickstart("absent.txt", cwd=tmp_path)

    assert result.returncode == 1
    assert result.stderr == f"quickstart: cannot read the file {tmp_path / 'absent.txt'}\n"
