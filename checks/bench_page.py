#!/usr/bin/env python3
"""Opens the pages that `ovir bench` and `ovir merge` write in headless Chromium."""

import csv
import io
import json
import math
import sys
from pathlib import Path

from browser import MARKUP, Tab, check_pages, expect, expect_themes, inspect
from harness import Word, attempt, output

SAVED = Path(__file__).parent.parent / "crates/ovir/tests/cli/bench-v1.jsonl"
PROGRAM = "@main { a: int = const 2; b: int = add a a; print b; }"
# The only elements that a page has.
TAGS = (
    "html head meta title style body header main section div article figure figcaption h1 h2 h3 p"
    " span b i ul li table tbody tr th td svg g rect text path"
)
# What is wrong with the charts: anything that sticks out, and labels that meet a label or a bar.
FLAWS = """[...document.querySelectorAll('svg')].flatMap(svg => {
    // The box of a line of text is taller than its letters.
    const parts = [...svg.querySelectorAll('text, .bar rect')].map(part => {
        const {left, right, top, bottom} = place(part);
        return {left, right, top: top + 2, bottom: bottom - 2, name: part.textContent || 'a bar'};
    });
    return parts.filter(a => !within(a, place(svg)) || parts.some(b => a !== b && meet(a, b)))
        .map(a => a.name);
})"""
BARS = """[...document.querySelector('svg').querySelectorAll('.bar')].map(bar =>
    [bar.textContent, bar.firstChild.getBBox().width, bar.classList.contains('hollow')])"""


def show(tab: Tab, folder: Path, status: int, *command: Word) -> str:
    """Opens the page of a command that ends with `status`, and gives that command's output."""
    page = folder / "page.html"
    result = attempt(*command, "--html", page)
    expect(f"the status, after {result.stderr!r}", result.returncode, status)
    inspect(tab, page, TAGS, FLAWS)
    return result.stdout


def figures(ovir: Path, tab: Tab, folder: Path) -> None:
    show(tab, folder, 1, ovir, "merge", SAVED)
    expect("the means", tab.texts(".cards b"), ["0.585×", "0.631×", "0.794×", "2.000×"])
    expect("the wrong", tab.texts(".bad li"), ["p/hard.bril (O2): wrong-result: it prints 1 for 2"])
    bars = {figure: (width, is_hollow) for figure, width, is_hollow in tab.value(BARS)}
    lengths = bars["0.250×"][0] / bars["0.631×"][0], math.log(0.25) / math.log(0.631)
    expect(f"a logarithmic scale in {lengths}", math.isclose(*lengths, rel_tol=0.01), True)
    hollow = sorted(figure for figure, (_, is_hollow) in bars.items() if is_hollow)
    expect("the bars within noise", hollow, ["~1.000×", "~1.005×"])
    expect_themes(tab, ".row.even rect", ".row text")
    tab.call(
        "Emulation.setDeviceMetricsOverride",
        width=400,
        height=800,
        deviceScaleFactor=1,
        mobile=False,
    )
    inspect(tab, folder / "page.html", TAGS, FLAWS)


def markup(ovir: Path, tab: Tab, folder: Path) -> None:
    """In the names of programs and of a command, and in a message."""
    names = [MARKUP.replace("/", ""), "=cmd()", 'a,"b"', "日本語" * 20]
    corpus = folder / "corpus"
    corpus.mkdir()
    for name in names:
        (corpus / f"{name}.bril").write_text(PROGRAM)
    command = f"sh -c 'cat' \"{MARKUP}\""
    flags = ["-O0", "-O2", "--against", command, "--repeats", "6", "--ablate", "--csv"]
    (corpus / "unread.json").write_text(json.dumps({"functions": [{"name": "f", "type": MARKUP}]}))
    table = show(tab, folder, 0, "env", "-C", corpus, ovir, "bench", ".", *flags)
    for selector in ["td", "svg title"]:
        expect(
            f"the names in {selector}",
            {f"{it}.bril" for it in names} - {*tab.texts(selector)},
            set(),
        )
    for selector in ["h2", ".key", ".note", "li"]:
        expect(f"the markup in {selector}", MARKUP in "".join(tab.texts(selector)), True)
    rows = list(csv.DictReader(io.StringIO(table)))
    programs = {f"{name}.bril".replace("=cmd", "'=cmd") for name in names} | {"unread.json"}
    expect("the programs of the CSV", {row["program"] for row in rows}, programs)
    expect("its pipelines", {row["pipeline"] for row in rows}, {"O0", "O2", command})


def extremes(ovir: Path, tab: Tab, folder: Path) -> None:
    """Many pipelines, and ratios from a billionth to a billion."""
    first = json.loads(SAVED.read_text().splitlines()[0])
    records = [
        {
            **first,
            "program": str(n),
            "pipeline": f"p{k}",
            "dynamic_ops": 10 ** (9 + k * n),
            "place": [1, 3],
        }
        for n in [-1, 0, 1]
        for k in range(10)
    ]
    saved = folder / "saved"
    saved.write_text("\n".join(map(json.dumps, records)))
    show(tab, folder, 0, ovir, "merge", saved, "--baseline", saved)
    expect("the bars", len(tab.value(BARS)), 3 * 4 * 9)


def campaign(ovir: Path, tab: Tab, folder: Path) -> None:
    summary = json.loads(output(ovir, "fuzz", "--count", "20", "--json"))
    finding = {key: MARKUP for key in ["pass", "rule", "message", "file", "command"]}
    summary["findings"] = [{**finding, "kind": "panic", "ops": 1, "duplicates": 2}]
    saved = folder / "saved"
    saved.write_text(json.dumps(summary))
    show(tab, folder, 1, ovir, "merge", saved)
    expect("the findings and the programs", tab.texts(".cards b")[:2], ["1", "20"])
    expect("the finding", [MARKUP in cell for cell in tab.texts("td")[:3]], [True] * 3)


if __name__ == "__main__":
    sys.exit(check_pages(__doc__, figures, markup, extremes, campaign))
