"""The code in README.md and docs/ compiles, and their links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.testing.util import assert_that, equal_to

from support.compiler import ROOT, check_syntax
from support.jobs import job_states
from support.manual import FENCED, PAGES, snippets
from support.services import joist_service
from support.words import read_shards

CONTEXT = Path(__file__).with_name("manual_context.inc")

# Pages whose C++ is quoted from a file that the build compiles.
QUOTED_FROM = {"conformance.md": "integration/conformance/cases/when.cc"}

# An include, or a type: on one line, or up to the `};` that starts a line.
DECLARATION = re.compile(
    r"^#include[^\n]*|^(?:template <[^\n]*\n)?(?:struct|class) (?:[^\n]*\};|.*?^\};)",
    re.MULTILINE | re.DOTALL,
)


def as_source(snippet):
    """Puts a snippet's types into a namespace of its own, and its statements into a function."""

    def at(offset, code):
        line = snippet.line + snippet.code.count("\n", 0, offset)
        return f'#line {line} "{snippet.page}"\n{code}\n'

    outside = inside = ""
    for found in DECLARATION.finditer(snippet.code):
        if found[0].startswith(("#include", "template <>")):
            outside += at(found.start(), found[0])
        else:
            inside += at(found.start(), found[0])

    name = f"{re.sub(r'[^a-z]', '_', Path(snippet.page).stem.lower())}::line_{snippet.line}"
    rest = at(0, DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), snippet.code))
    if "int main(" in snippet.code:  # A whole program gets no context.
        return f"{outside}namespace programs::{name} {{\n{inside}{rest}}}\n"
    return f"{outside}namespace fragments::{name} {{\n{inside}auto Run() {{\n{rest}}}\n}}\n"


def test_no_page_and_no_language_is_left_out():
    tracked = subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).split()
    assert {ROOT / name for name in tracked} <= set(PAGES)

    languages = {block[1] for page in PAGES for block in FENCED.finditer(page.read_text())}
    elsewhere = {"sh", "cmake", "properties"}  # manual_commands, test_install and kafka_connector.
    assert languages == {"cpp", "python", "ts", "text", *elsewhere}


def test_the_cpp_compiles(tmp_path):
    parts = [as_source(each) for each in snippets("cpp") if each.page not in QUOTED_FROM]
    source = tmp_path / "manual.cc"
    source.write_text(f'#include "{CONTEXT}"\n' + "".join(parts))

    result = check_syntax(source, "-fmax-errors=10")

    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("page", "source"), QUOTED_FROM.items())
def test_quoted_cpp_is_in_its_source(page, source):
    words = " ".join((ROOT / source).read_text().split())
    for snippet in snippets("cpp", page):
        assert " ".join(snippet.code.split()) in words


def test_the_explained_plan_is_one_that_a_test_expects():
    [snippet] = snippets("text")
    expected = (ROOT / "runners/plan/test/explain_test.cc").read_text()

    assert re.search(".*".join(map(re.escape, snippet.code.split("  ...\n"))), expected, re.DOTALL)


def test_the_typescript_is_in_a_program_that_is_run():
    [snippet] = snippets("ts")

    assert snippet.code in (ROOT / "integration/typescript/main.ts").read_text()


def test_all_python_is_run_below():
    pages = [snippet.page for snippet in snippets("python")]

    assert pages == ["coming-from-beam.md", "cross-language.md", "transforms.md"]


def test_python_calls_a_cpp_transform(options, programs):
    [snippet] = snippets("python", "cross-language.md")
    pipeline = beam.Pipeline(options=options())
    names = {"beam": beam, "texts": pipeline | beam.Create(["to be", "or not to be"])}

    with joist_service(programs / "text_service", "--listen=127.0.0.1:0") as service:
        exec(snippet.code.replace("localhost:8097", service), names)
    pairs = names["counts"] | beam.Map(lambda row: (row.word, row.occurrences))
    assert_that(pairs, equal_to([("to", 2), ("be", 2), ("or", 1), ("not", 1)]))

    assert pipeline.run().wait_until_finish() == "DONE"


def test_python_asks_for_deduplication(options):
    [snippet] = snippets("python", "transforms.md")
    pipeline = beam.Pipeline(options=options())
    names = {"__name__": "manual", "pairs": pipeline | beam.Create([("a", 1), ("b", 2), ("a", 1)])}

    exec(snippet.code, names)
    assert_that(names["once"], equal_to([("a", 1), ("b", 2)]))

    assert pipeline.run().wait_until_finish() == "DONE"


def test_the_whole_python_pipeline_runs_on_joist(start_server, tmp_path):
    server = start_server()
    [snippet] = snippets("python", "coming-from-beam.md")
    (tmp_path / "totals.py").write_text(snippet.code)

    command = [sys.executable, "totals.py", *server.beam_flags()]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)

    assert read_shards(tmp_path / "out" / "totals") == ["ann: 7"]
    assert list(job_states(server.endpoint).values()) == ["DONE"]


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^\s)]+)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)

    assert broken == []
