"""The web page, in Chromium. Each test leaves a screenshot in its temporary directory."""

import re
import time

import apache_beam as beam
import pytest
from apache_beam.transforms import window

from support.browser import ENTER, chromium
from support.client import long_pipeline, pipeline_in, transform_named
from support.jobs import job_ids
from support.ticks import ticks_every
from support.waiting import wait_until

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def shared_browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest.fixture
def client(start_client):
    return start_client("--workers=2", "--http-port=0")


@pytest.fixture
def browser(shared_browser, client, tmp_path):
    """The page must cause no error, which includes trying to fetch from anywhere else."""
    yield shared_browser
    shared_browser.save_screenshot(tmp_path / "page.png")
    shared_browser.open("about:blank")
    assert shared_browser.errors() == []


def button(label):
    return f'[aria-label="{label}"]'


def boxes(browser):
    return browser.texts(".box > title")


def test_a_job_is_drawn_as_its_author_wrote_it(browser, client, joist, saved_wordcount):
    browser.open(client.server.web_page)
    browser.await_text("#jobs", "No jobs yet")
    joist("submit", saved_wordcount, "--wait", "--job_endpoint", client.server.endpoint)
    browser.await_text("#jobs tr", "countdone")
    browser.click("#jobs a")

    browser.click(button("Tokenize"))
    browser.await_text("#selection", r"Applied atwordcount\.cc:\d+Elements in1Elements out6Time")
    outlined = browser.evaluate(
        "[...document.querySelectorAll('.stage-line [data-stage]')].map((e) => e.dataset.stage)"
    )
    assert set(outlined) == set(browser.texts("#stages .chip"))

    assert "ReadText/Read" in boxes(browser)
    browser.click(button("Fold ReadText"))
    assert [name for name in boxes(browser) if "ReadText" in name] == ["ReadText"]
    browser.click(button("Unfold ReadText"))
    assert "ReadText/Read" in boxes(browser)


def fail_once(tick, marker):
    if not marker.exists():
        marker.touch()
        raise ValueError("the first try")
    return MARKUP, int(tick) % 10


def make_late(pair):
    return window.TimestampedValue(pair, time.time() - (3600 if pair[1] % 2 else 0))


# The threads of a Python worker that is cut off end with exceptions.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_stream_is_shown_live(browser, client, options, tmp_path):
    pipeline = beam.Pipeline(options=options(streaming=True, on=client.server))
    (
        pipeline
        | "Tick" >> ticks_every(0.1)
        | "Parse" >> beam.Map(fail_once, tmp_path / "failed").with_output_types(tuple[str, int])
        | "Delay" >> beam.Map(make_late).with_output_types(tuple[str, int])
        | "Window" >> beam.WindowInto(window.FixedWindows(1))
        | "Group" >> beam.GroupByKey()
        | "Use" >> beam.Map(len)
    )
    result = pipeline.run()
    (job_id,) = job_ids(client.server.endpoint)
    browser.open(f"{client.server.web_page}#{job_id}")

    browser.await_text(button("Parse"), r"\d+ out · \d+/s")
    browser.await_text("#retries", "(?s)failed on attempt 1 of 4.*the first try")
    browser.await_text(button("Parse"), "1 failed")
    assert not any("failed" in text for text in browser.texts(f".box:not({button('Parse')})"))
    browser.await_text(button("Group"), r"\d+ late")
    browser.await_text("#stages tr:last-child td:nth-child(9)", r"^\d+\.\d s$")
    browser.await_text("#stages tr:last-child td:nth-child(10)", "the stages before it")
    browser.await_text("#stages tr:last-child td:nth-child(6)", r"^[1-9][\d.]* (B|KiB)$")
    browser.click(button("Delay"))
    browser.await_text("#selection", r"\d+% of the job's")
    browser.click("#buttons button")
    browser.await_text("#samples pre", rf'^\("{re.escape(MARKUP)}", \d\)$')
    assert browser.texts("img") == []

    client.cancel(job_id)
    browser.await_text("#title .badge", "cancelled")
    with pytest.raises(RuntimeError, match="CANCELLED"):
        result.wait_until_finish()


def test_input_that_waits_is_shown_as_backlog(browser, client, options, tmp_path):
    released = tmp_path / "released"
    pipeline = beam.Pipeline(options=options("--parallelism=1", on=client.server))
    start = pipeline | beam.Impulse()
    texts = start | beam.Map(lambda _: "x" * 5000) | beam.Reshuffle()
    gate = texts | "Wait" >> beam.Map(lambda _: wait_until(released.exists, "the release"))
    texts | beam.Map(lambda text, _: text, beam.pvalue.AsList(gate))
    result = pipeline.run()
    browser.open(f"{client.server.web_page}#{result._job_id}")

    browser.await_text("#stages tr:last-child td:nth-child(8)", r"^(4\.9|5\.0) KiB$")

    released.touch()
    assert result.wait_until_finish() == "DONE"
    browser.await_text("#stages tr:last-child td:nth-child(8)", "^0 B$")


def test_names_and_logs_stay_text(browser, client, script):
    pipeline = pipeline_in(script(f"echo '{MARKUP}' >&2; exit 1"))
    transform_named(pipeline, "Work").unique_name = MARKUP
    client.finish(client.submit(pipeline, job_name=MARKUP, note=MARKUP, password="hunter-two"))

    browser.open(client.server.web_page)
    browser.await_text("#jobs a", re.escape(MARKUP))
    assert browser.texts("img") == []
    browser.click("#jobs a")
    browser.click(button(MARKUP))
    for place in ("#title", "#selection h2", "#stages", "#retries", "#log", "#options"):
        browser.await_text(place, re.escape(MARKUP))
    assert browser.texts("img") == []
    assert "password<hidden>" in browser.texts("#options tr")


@pytest.mark.parametrize("optimizer", ["full", pytest.param("off", marks=pytest.mark.full)])
def test_ten_thousand_transforms_stay_usable(browser, client, script, optimizer):
    pipeline = long_pipeline(10_000, script("exec sleep 600"))
    job_id = client.submit(pipeline, optimizer=optimizer)
    browser.open(f"{client.server.web_page}#{job_id}")
    browser.await_text(".box", "Impulse … Step")
    browser.await_text("#stages .badge", "running")

    browser.type("#search", f"Step 7777{ENTER}")

    browser.await_text("#selection h2", "^Step 7777$")
    assert {"Step 7776", "Step 7777", "Step 7778"} <= set(boxes(browser))
    assert len(boxes(browser)) < 200
    assert len(browser.texts("#stages tr")) < 100
