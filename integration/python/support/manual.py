"""The pages of the manual, and the code in them."""

import re
from dataclasses import dataclass

from support.compiler import ROOT

FOLDERS_WITH_READMES = [".", "integration/bench", "integration/bench/nexmark", "integration/fuzz"]
PAGES = [ROOT / folder / "README.md" for folder in FOLDERS_WITH_READMES]
PAGES += sorted((ROOT / "docs").glob("*.md"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Snippet:
    page: str  # Its path in the checkout, less any `docs/`.
    line: int
    code: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"


def snippets(language: str, page_name: str | None = None) -> list[Snippet]:
    """Those of one page, or of all."""
    found = []
    for page in PAGES:
        name = str(page.relative_to(ROOT)).removeprefix("docs/")
        text = page.read_text()
        for block in FENCED.finditer(text):
            if block[1] == language and page_name in (None, name):
                found.append(Snippet(name, text.count("\n", 0, block.start(2)) + 1, block[2]))
    assert found, f"there is no {language} in {page_name or 'the manual'}"
    return found
