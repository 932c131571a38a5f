"""The output of the benchmark drivers."""

from collections.abc import Iterator

Row = list[str]


def print_table(title: str, rows: Iterator[Row]) -> None:
    """Prints Markdown, each row as soon as it is measured. The first row is the header."""
    header = next(rows)
    print(f"### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
