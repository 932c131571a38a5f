"""A Java program that knows nothing of Joist, run as a user would."""

import pytest

from support import java
from support.words import as_lines, count_words, random_text, read_shards


@pytest.mark.parametrize(
    "environment",
    [
        "default",
        pytest.param("boot", marks=pytest.mark.full),
        pytest.param("loopback", marks=pytest.mark.full),
    ],
)
def test_word_count_agrees_with_an_independent_count(
    environment, environment_flags, server_without_docker, tmp_path
):
    text = random_text(seed=1, lines=2000)
    (tmp_path / "input.txt").write_text(text)
    output = tmp_path / "output" / "counts"

    java.run(
        "joist.pipelines.WordCount",
        "--runner=PortableRunner",
        f"--jobEndpoint={server_without_docker.endpoint}",
        *environment_flags[environment],
        f"--input={tmp_path / 'input.txt'}",
        f"--output={output}",
    )

    assert read_shards(output) == as_lines(count_words(text))
