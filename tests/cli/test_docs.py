"""The examples and links in the documentation."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def list_anchors(page):
    """Return the URL fragment that GitHub derives from each heading of `page`."""
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a shell")
@pytest.mark.parametrize(("language", "expected_file"), [("sh", "spread.gif"), ("python", "campaign.churnscope")])
@pytest.mark.soak
def test_the_examples_run(tmp_path, language, expected_file):
    (code,) = re.findall(f"```{language}\n(.*?)```", (ROOT / "docs/commands.md").read_text("utf-8"), re.S)
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
    subprocess.run([*command, code], cwd=tmp_path, env=os.environ | {"PATH": search_path}, check=True)
    assert (tmp_path / expected_file).exists() and (tmp_path / "list.xlsx").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    for file_name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file_name if file_name else page
        assert target.exists(), file_name
        assert not anchor or anchor in list_anchors(target), f"{file_name}#{anchor}"


def test_the_readme_links_to_every_page():
    linked_names = re.findall(r"\]\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text("utf-8"))
    assert set(linked_names) == {page.name for page in PAGES[1:]}
