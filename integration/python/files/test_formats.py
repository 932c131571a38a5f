"""Whole jobs, against Python's own csv, json and gzip."""

import csv
import gzip
import io
import json
import random

import pytest

COLUMNS = ["id", "name", "amount", "day"]


def payments(count):
    """Most of each name is lines that look like rows, so a cut inside one would go unnoticed."""
    rng = random.Random(1)
    return [
        {
            "id": number,
            "name": "Zoë" + "\n0,decoy,1,2024-01-01" * rng.randrange(8) + rng.choice(["", '"']),
            "amount": rng.choice([None, rng.uniform(-1e6, 1e6)]),
            "day": f"2024-01-{rng.randrange(1, 32):02}T10:00:00Z",
        }
        for number in range(count)
    ]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def written(directory, prefix, key="id"):
    lines = b"".join(path.read_bytes() for path in directory.glob(f"{prefix}-*.jsonl"))
    return sorted(map(json.loads, lines.splitlines()), key=lambda row: row[key])


@pytest.mark.parametrize("engine", ["local", "direct"])
@pytest.mark.parametrize(("syntax", "render"), [("csv", as_csv), ("jsonl", as_json_lines)])
def test_a_file_in_pieces_gives_each_record_once_and_each_bad_one_with_its_line(
    convert, tmp_path, syntax, render, engine
):
    rows = payments(30_000)
    bad = [*range(0, len(rows), 997), len(rows) - 1]
    for number in bad:
        rows[number] |= {"name": "bad", "amount": "much"}
    text = render(rows)
    assert len(text) > 3 << 20
    source = tmp_path / "in"
    source.write_bytes(text.encode())

    flags = [f"--from={syntax}", f"--rejects={tmp_path}/bad", f"--engine={engine}"]
    convert(source, tmp_path / "out", *flags, "--parallelism=2")

    assert written(tmp_path, "out") == [row for row in rows if row["name"] != "bad"]
    rejects = written(tmp_path, "bad", key="line")
    assert [(each["line"], each["text"]) for each in rejects] == [
        (number, line) for number, line in enumerate(text.splitlines(), 1) if "much" in line
    ]
    assert {each["file"] for each in rejects} == {str(source)}
    assert all("'amount': 'much' is not a number" in each["error"] for each in rejects)


def test_a_bad_record_fails_the_job_with_its_file_line_and_cause(convert, tmp_path):
    text = as_csv(payments(30_000))
    (tmp_path / "in").write_bytes(f"{text}7,late,1,01/02/2024".encode())

    printed = convert(tmp_path / "in", tmp_path / "out", "--from=csv", fails=True)

    line = len(text.splitlines()) + 1
    assert f"'{tmp_path}/in', line {line}: column 'day': '01/02/2024' is ambiguous" in printed
    assert not list(tmp_path.glob("out*"))


def test_each_file_of_a_glob_is_read_in_its_own_way(convert, tmp_path):
    rows = payments(30_000)
    text = as_csv(rows[1:])
    members = [text[:1000], text[1000:]]
    (tmp_path / "in-1").write_bytes(b"".join(gzip.compress(m.encode(), 0) for m in members))
    german = "Zahlungen\r\n\r\nDay;ID;Name;Amount\r\n31.01.2024 11:00;0;Zoë;1.234,5"
    (tmp_path / "in-2").write_bytes(german.encode("utf-16"))
    (tmp_path / "in-3").touch()

    flags = ["--from=csv", "--time_zone=Europe/Berlin", "--environment_type=PROCESS"]
    convert(tmp_path / "in-*", tmp_path / "out", *flags)

    first = {"id": 0, "name": "Zoë", "amount": 1234.5, "day": "2024-01-31T10:00:00Z"}
    assert written(tmp_path, "out") == [first, *rows[1:]]


def test_each_shard_of_csv_stands_alone_and_holds_no_formula(convert, tmp_path):
    rows = payments(50)
    (tmp_path / "in").write_text(as_json_lines([*rows, rows[0] | {"id": 50, "name": "=1+1"}]))

    convert(tmp_path / "in", tmp_path / "out", "--from=jsonl", "--to=csv")

    found = []
    for shard in range(2):
        path = tmp_path / f"out-0000{shard}-of-00002.csv"
        assert path.read_bytes().startswith(b"\xef\xbb\xbfid,name,amount,day\n")
        with path.open(encoding="utf-8-sig", newline="") as file:
            found += [
                row | {"id": int(row["id"]), "amount": float(row["amount"] or 0) or None}
                for row in csv.DictReader(file)
            ]
    assert sorted(found, key=lambda row: row["id"]) == [
        *rows,
        rows[0] | {"id": 50, "name": "'=1+1"},
    ]


def test_compressed_output_is_what_gzip_reads(convert, tmp_path):
    (tmp_path / "in").write_text("a\nb\n")
    convert(tmp_path / "in", tmp_path / "out", "--suffix=.gz")
    packed = (tmp_path / "out-00000-of-00001.gz").read_bytes()
    assert sorted(gzip.decompress(packed).split()) == [b"a", b"b"]


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--verbose", "has no column 'amount'"), ("--time_zone=Moon", "no time zone 'Moon'")],
)
def test_a_mistake_that_can_be_seen_at_once_starts_no_job(convert, tmp_path, flag, cause):
    (tmp_path / "in").write_text("id,name,day\n")
    printed = convert(tmp_path / "in", tmp_path / "out", "--from=csv", flag, fails=True)
    assert "'ReadCsv' (convert_files.cc:" in printed
    assert cause in printed
    assert "attempts" not in printed
