"""Headless Chromium, driven through the WebDriver protocol."""

import base64
import contextlib
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import requests

from support.waiting import TIMEOUT_S, wait_until

ENTER = "\ue007"

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--window-size=1280,1100",
    # Chromium would otherwise call its makers.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def local_session() -> requests.Session:
    """One that uses no proxy."""
    session = requests.Session()
    session.trust_env = False
    return session


def _call(method: str, url: str, /, **arguments: Any) -> Any:
    body = arguments if method == "POST" else None
    reply = local_session().request(method, url, json=body, timeout=TIMEOUT_S)
    assert reply.ok, reply.json()["value"]["message"]
    return reply.json()["value"]


class Browser:
    """Elements are named by CSS selectors."""

    def __init__(self, session_url: str) -> None:
        self._url = session_url

    def open(self, url: str) -> None:
        _call("POST", f"{self._url}/url", url=url)

    def evaluate(self, expression: str, *arguments: object) -> Any:
        script = f"return {expression}"
        return _call("POST", f"{self._url}/execute/sync", script=script, args=arguments)

    def texts(self, selector: str) -> list[str]:
        query = "[...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
        return list(self.evaluate(query, selector))

    def await_text(self, selector: str, pattern: str) -> None:
        def is_there() -> bool:
            return any(re.search(pattern, text) for text in self.texts(selector))

        wait_until(is_there, f"{pattern!r} in {selector}", timeout_s=60)

    def click(self, selector: str) -> None:
        _call("POST", f"{self._find(selector)}/click")

    def type(self, selector: str, keys: str) -> None:
        _call("POST", f"{self._find(selector)}/value", text=keys)

    def errors(self) -> list[str]:
        """What has reached the console since the last call, such as exceptions and refusals."""
        entries = _call("POST", f"{self._url}/se/log", type="browser")
        return [entry["message"] for entry in entries if entry["level"] == "SEVERE"]

    def save_screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(_call("GET", f"{self._url}/screenshot")))

    def _find(self, selector: str) -> str:
        wait_until(lambda: self.texts(selector), selector, timeout_s=60)
        found = _call("POST", f"{self._url}/element", using="css selector", value=selector)
        (element,) = found.values()
        return f"{self._url}/element/{element}"


@contextlib.contextmanager
def chromium(directory: Path) -> Iterator[Browser]:
    flags = [*FLAGS, f"--user-data-dir={directory}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # It does not start as root otherwise.
    # Its socket's path must be short, which those under pytest's directory are not.
    environment = {name: value for name, value in os.environ.items() if name != "TMPDIR"}
    command = ["chromedriver", "--port=0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as driver:
        try:
            assert driver.stdout is not None
            found = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            url = f"http://127.0.0.1:{next(filter(None, found))[1]}/session"
            wanted = {
                "goog:chromeOptions": {"args": flags},
                "goog:loggingPrefs": {"browser": "ALL"},
            }
            session = _call("POST", url, capabilities={"alwaysMatch": wanted})["sessionId"]
            try:
                yield Browser(f"{url}/{session}")
            finally:
                _call("DELETE", f"{url}/{session}")
        finally:
            driver.terminate()
