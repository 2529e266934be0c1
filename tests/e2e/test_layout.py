"""The tree is as docs/architecture.md says."""

import re

from harness import REPOSITORY


def test_each_part_is_on_the_map_and_includes_only_parts_above_it():
    text = (REPOSITORY / "docs/architecture.md").read_text()
    first_table = re.search(r"(^\|.*\n)+", text, re.MULTILINE)[0]
    order = re.findall(r"^\| `(\w+)` \|", first_table, re.MULTILINE)
    assert sorted(order) == sorted(path.name for path in (REPOSITORY / "src").iterdir() if path.is_dir())
    for position, part in enumerate(order):
        for path in (*(REPOSITORY / "src" / part).glob("*.?pp"), *(REPOSITORY / "include/stint" / part).glob("*")):
            included = set(re.findall(r'#include "stint/(\w+)/', path.read_text()))
            assert included <= set(order[: position + 1]), path
