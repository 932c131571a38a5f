"""All layers share one namespace and end up in one program, but none sees the others' headers.

So the compiler cannot tell that two types have the same name, and the linker silently keeps one's
destructor for both.
"""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["model", "sdkharness", "sdk-cpp", "runners", "jobserver"]
NAMESPACE = re.compile(r"(?:inline )?namespace ?([\w:]*) \{")
DEFINITION = re.compile(r"(?:class|struct) (\w+)(?: final)?(?: \{| : |$)")


def linked_types(source):
    """The full names of the plain classes that a formatted file defines for the linker to see."""
    namespaces = []
    previous = ""
    for line in source.splitlines():
        if opened := NAMESPACE.match(line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := DEFINITION.match(line)) and all(namespaces):
            is_template = previous.startswith(("template", " "))
            if not is_template:
                yield "::".join([*namespaces, defined[1]])
        previous = line


def test_no_two_types_have_the_same_name():
    files_by_type = defaultdict(list)
    for layer in LAYERS:
        for path in [*(ROOT / layer).rglob("*.h"), *(ROOT / layer).rglob("*.cc")]:
            name = path.relative_to(ROOT)
            if {"test", "examples"}.isdisjoint(name.parts):
                for type_name in linked_types(path.read_text()):
                    files_by_type[type_name].append(str(name))

    assert files_by_type["joist::Pipeline"] == ["sdk-cpp/include/joist/pipeline.h"]
    assert {name: files for name, files in files_by_type.items() if len(files) > 1} == {}
