import re

import pytest

import peakwise as pw
from tests.manual.pages import PAGES, text_of


def prose_of(text):
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors_of(text):
    headings = re.findall(r"^#+ (.*)", prose_of(text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_broken(page, link):
    name, _, anchor = link.partition("#")
    target = PAGES[page].parent / name if name else PAGES[page]
    return not target.exists() or (anchor and anchor not in anchors_of(target.read_text(encoding="utf-8")))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)\s]+)\)", prose_of(text_of(page)))

    assert [link for link in links if is_broken(page, link)] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"(docs/{page}.md)" not in text_of("README")] == ["README"]


def test_the_api_page_has_every_public_name():
    assert [name for name in pw.__all__ if f"`{name}`" not in text_of("api")] == []
