"""Runs the SQL in README.md and in each page of docs/, so that the manual cannot drift from the product.

A page's ```sql blocks run in order, in one psql session, on a new database that has the extension. They run as an
ordinary role, unless the page is in NEED_A_SUPERUSER. psql starts in an empty directory, so a page may write files with
\\copy. Two comments, each on the line before a block, change that:

    <!-- not run: reason -->   the ```sql block is skipped
    <!-- output -->            the ```text block must be what psql printed for the ```sql block before it

Outputs are psql's aligned tables, without command tags or notices. Spaces at the ends of lines are ignored.
"""

from __future__ import annotations

import re
import tempfile
import textwrap
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from harness import ROOT, ClusterTest

FENCE = re.compile(r"^(?:[ ]*<!-- (?P<note>[^\n]*?) -->\n+)?(?P<indent>[ ]*)```(?P<language>\w*)\n"
                   r"(?P<body>.*?)^(?P=indent)```$", re.MULTILINE | re.DOTALL)
START_OF_BLOCK = "\x1dstart of block"
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEED_A_SUPERUSER = {"files.md", "install.md", "rights.md"}


@dataclass
class Example:
    line: int
    sql: str
    output: Optional[str] = None


def examples_in(page: str) -> list[Example]:
    examples: list[Example] = []
    awaiting_output: Optional[Example] = None
    for fence in FENCE.finditer(page):
        note, body = fence["note"] or "", textwrap.dedent(fence["body"])
        line = page.count("\n", 0, fence.start("body"))
        previous, awaiting_output = awaiting_output, None
        if note == "output":
            if not previous or fence["language"] != "text":
                raise ValueError(f"line {line}: an output must be a text block after a sql block that runs")
            previous.output = body
        elif fence["language"] == "sql" and not re.fullmatch(r"not run: \S.*", note):
            awaiting_output = Example(line, body)
            examples.append(awaiting_output)
    return examples


def trimmed(output: str) -> str:
    return "\n".join(line.rstrip() for line in output.splitlines() if line.strip())


class Pages(ClusterTest):
    """Has a test for each page: test_readme, test_guide, and so on."""

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.cluster.database().sql("CREATE ROLE reader")

    def check(self, page: Path) -> None:
        examples = examples_in(page.read_text(encoding="utf-8"))
        script = "".join(f"\\echo '{START_OF_BLOCK}'\n{example.sql};\n" for example in examples)
        if page.name not in NEED_A_SUPERUSER:
            script = f"GRANT CREATE ON SCHEMA public TO reader; SET SESSION AUTHORIZATION reader;\n{script}"
        with tempfile.TemporaryDirectory() as directory:
            psql = self.db.run("psql", "-X", "--quiet", "--set=ON_ERROR_STOP=1", input=script, cwd=directory,
                               check=False)
        outputs = psql.stdout.split(f"{START_OF_BLOCK}\n")[1:]
        if psql.returncode != 0 or len(outputs) != len(examples):
            self.fail(f"{page.name}:{examples[len(outputs) - 1].line}: the block failed\n{psql.stderr}")
        for example, output in zip(examples, outputs):
            if example.output is not None:
                with self.subTest(f"{page.name}:{example.line}"):
                    self.assertEqual(trimmed(example.output), trimmed(output), f"\npsql printed:\n{output}")

    def test_the_first_pages_can_be_followed_in_one_database(self) -> None:
        for page in ("README.md", "docs/getting-started.md", "docs/star-schema.md"):
            self.check(ROOT / page)


def add_test(page: Path) -> None:
    setattr(Pages, "test_" + re.sub(r"\W", "_", page.stem.lower()), lambda self: self.check(page))


for _page in MANUAL:
    add_test(_page)


def anchors_in(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_in(page: Path) -> list[tuple[Path, str]]:
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text(encoding="utf-8")))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in links]


class Links(unittest.TestCase):
    def test_each_leads_to_a_file_and_a_heading(self) -> None:
        pages = [*MANUAL, ROOT / "CONTRIBUTING.md", *ROOT.glob("*/README.md")]
        self.assertEqual([f"{page.name}: {file.name}#{anchor}" for page in pages for file, anchor in links_in(page)
                          if not file.exists() or (anchor and anchor not in anchors_in(file))], [])

    def test_the_readme_leads_to_every_page(self) -> None:
        readme, *pages = MANUAL
        self.assertEqual(set(pages) - {file for file, _ in links_in(readme)}, set())


class Markup(unittest.TestCase):
    def test_finds_blocks_and_their_outputs(self) -> None:
        page = ("```sql\nSELECT 1;\n```\n\n<!-- output -->\n```text\n1\n```\n"
                "<!-- not run: needs a second server -->\n```sql\nSELECT 2;\n```\n"
                "```sh\nmake\n```\n"
                "1. In a list:\n   ```sql\n   SELECT 3;\n   ```\n")
        self.assertEqual(examples_in(page), [Example(1, "SELECT 1;\n", "1\n"), Example(17, "SELECT 3;\n")])

    def test_refuses_an_output_that_nothing_checks(self) -> None:
        with self.assertRaisesRegex(ValueError, "line 6"):
            examples_in("<!-- not run: fails -->\n```sql\nSELECT 1 / 0;\n```\n<!-- output -->\n```text\n1\n```\n")
