"""The pages of the manual, and the code in them."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.compiler import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Snippet:
    page: Path
    line: int
    code: str

    def __str__(self) -> str:
        return f"{self.page.name}:{self.line}"


def snippets(language: str, page_name: str | None = None) -> list[Snippet]:
    """Those of one page, or of all."""
    found = []
    for page in PAGES:
        text = page.read_text()
        for block in FENCED.finditer(text):
            if block[1] == language and page_name in (None, page.name):
                found.append(Snippet(page, text.count("\n", 0, block.start(2)) + 1, block[2]))
    assert found, f"there is no {language} in {page_name or 'the manual'}"
    return found
