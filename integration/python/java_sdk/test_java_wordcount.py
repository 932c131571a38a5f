"""A Java program that knows nothing of Joist, run as a user would."""

from support import java
from support.words import as_lines, count_words, random_text, read_shards


def test_word_count_agrees_with_an_independent_count(server, tmp_path):
    text = random_text(seed=1, lines=2000)
    (tmp_path / "input.txt").write_text(text)
    output = tmp_path / "output" / "counts"

    java.run(
        "joist.pipelines.WordCount",
        *java.beam_flags(server),
        f"--input={tmp_path / 'input.txt'}",
        f"--output={output}",
    )

    assert read_shards(output) == as_lines(count_words(text))
