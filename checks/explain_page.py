#!/usr/bin/env python3
"""Opens the pages that `ovir explain --html` writes in headless Chromium, and uses them."""

import json
import sys
from pathlib import Path

from browser import MARKUP, Tab, check_pages, expect, expect_themes, inspect
from harness import Word, expect_same, output, succeed

EXAMPLE = Path(__file__).parent.parent / "examples" / "checksum.mlir"
# The only elements that a page has.
TAGS = (
    "html head meta title style body header main section div article figure figcaption h1 h2 h3 p"
    " small pre code span mark var b i table tbody tr td abbr input label svg g rect text path"
)
ROUND = """[...document.querySelector('figure').querySelectorAll('.round')]
    .filter(round => round.checkVisibility())
    .map(round => round.previousElementSibling.innerText)"""
# What is wrong with the pictures: boxes that overlap or stick out, and labels wider than their box.
FLAWS = """[...document.querySelectorAll('svg')].flatMap(svg => {
    svg.closest('.round').style.display = 'block';
    const boxes = [...svg.querySelectorAll('.class rect')].map(place);
    const labels = [...svg.querySelectorAll('text')].filter(text => text.textContent);
    return [
        ...boxes.filter(a => boxes.some(b => a !== b && meet(a, b))).map(() => 'overlap'),
        ...boxes.filter(a => !within(a, place(svg))).map(() => 'a box sticks out'),
        ...labels.filter(text => !within(place(text), place(text.parentNode.querySelector('rect'))))
            .map(text => text.textContent),
    ];
})"""


def show(ovir: Path, tab: Tab, folder: Path, program: Path, *flags: Word) -> None:
    """Opens a program's page, and checks what must hold of every page."""
    page = folder / "page.html"
    succeed(ovir, "explain", program, "--html", page, *flags)
    inspect(tab, page, TAGS, FLAWS)


def content(ovir: Path, tab: Tab, folder: Path) -> None:
    show(ovir, tab, folder, EXAMPLE)
    expect_same("before", tab.texts(".before code")[0], EXAMPLE.read_text())
    expect_same("after", tab.texts(".after code")[0], output(ovir, "opt", EXAMPLE))
    expect("rules", tab.texts("article abbr")[:2], ["factor-sum", "mul-power-of-two"])
    chosen = tab.texts("section:nth-of-type(2) .result .chosen text:first-of-type")
    expect("the shift and the product", ["shl" in chosen, "mul" in chosen], [True, False])


def keyboard(ovir: Path, tab: Tab, folder: Path) -> None:
    show(ovir, tab, folder, EXAMPLE)
    # Past the two listings, which scroll.
    for _ in range(3):
        tab.press("Tab", 9)
    for title in ["Chosen", "Source", "Iteration 1"]:
        expect("the round in sight", tab.value(ROUND), [title])
        tab.press("ArrowRight", 39)


def themes(ovir: Path, tab: Tab, folder: Path) -> None:
    show(ovir, tab, folder, EXAMPLE)
    expect_themes(tab, ".node rect", ".node text")


def markup(ovir: Path, tab: Tab, folder: Path) -> None:
    """A file, a function, a global and a comment in MLIR, and a variable and a label in Bril."""
    program = folder / (MARKUP.replace("/", "") + ".mlir")
    program.write_text(
        f"""// {MARKUP}
        memref.global @"g{MARKUP}" : memref<i32> = dense<1>
        func.func @"{MARKUP}"(%x: i32) -> i32 {{
          %g = memref.get_global @"g{MARKUP}" : memref<i32>
          %a = memref.load %g[] : memref<i32>
          %sum = arith.addi %x, %a : i32
          %r = arith.subi %sum, %x : i32
          return %r : i32
        }}"""
    )
    rules = folder / (MARKUP.replace("/", "") + ".rules")
    rules.write_text(f'rule mine: (direct.call @"{MARKUP}" ?x) => ?x')
    show(ovir, tab, folder, program, "--rules", rules, "--unchecked", "--why-not", "mine")
    expect("the title", tab.texts("h1"), [str(program)])
    for selector in [".before", ".after", ".why", "h2", "svg title"]:
        expect(f"the name in {selector}", MARKUP in "".join(tab.texts(selector)), True)

    instructions = [
        {"label": MARKUP},
        {"op": "sub", "dest": MARKUP, "type": "int", "args": ["x", "x"]},
        {"op": "print", "args": [MARKUP]},
    ]
    main = {"name": "main", "args": [{"name": "x", "type": "int"}], "instrs": instructions}
    program = folder / "names.json"
    program.write_text(json.dumps({"functions": [main]}))
    show(ovir, tab, folder, program)
    for selector in [".before", "h3", "svg title"]:
        expect(f"the name in {selector}", MARKUP in "".join(tab.texts(selector)), True)


def large(ovir: Path, tab: Tab, folder: Path) -> None:
    ops = ["addi", "muli", "xori", "subi"]
    lines = [f"%v{n + 1} = arith.{ops[n % 4]} %v{n}, %v{n // 2} : i32" for n in range(400)]
    program = folder / "large.mlir"
    program.write_text(
        "\n".join(["func.func @f(%v0: i32) -> i32 {", *lines, "return %v400 : i32 }"])
    )
    show(ovir, tab, folder, program, "-O3")
    expect("the note", tab.texts("figcaption")[0].startswith("Too large to draw whole"), True)


if __name__ == "__main__":
    sys.exit(check_pages(__doc__, content, keyboard, themes, markup, large))
