import re

import pytest

from insightflow.settings import Settings
from tests.support.reference import DOCS, GENERATED

PAGES = [DOCS.parent / "README.md", *DOCS.glob("*.md")]


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_page_is_current(name):
    content = (DOCS / name).read_text(encoding="utf-8")
    assert content == GENERATED[name](), "Run: python -m tests.support.reference"


def test_readme_links_to_every_page():
    linked_names = set(re.findall(r"([\w-]+\.md)[)#]", PAGES[0].read_text()))
    assert {page.name for page in PAGES[1:]} - linked_names == set()


def test_every_setting_that_the_docs_name_exists():
    named = {
        name for page in PAGES for name in re.findall(r"INSIGHTFLOW_([A-Z]+(?:_[A-Z]+)*)", page.read_text())
    }
    assert named - {name.upper() for name in Settings.model_fields} == set()


def test_internal_links_resolve():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.M) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, path, anchor))
    assert broken == []
