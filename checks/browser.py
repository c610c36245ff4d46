"""What the checks of pages share: headless Chromium, and what must hold of every page."""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from harness import TIME_LIMIT, Failure, Word, run_cases, tool

MARKUP = "</script></style></title><img src=x onerror=alert(1)>&amp;'"
# Functions on the boxes of elements, for a script to use.
GEOMETRY = """
    const place = element => element.getBoundingClientRect();
    const within = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1
        && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
    const meet = (a, b) => a.left < b.right && b.left < a.right
        && a.top < b.bottom && b.top < a.bottom;
"""


class Tab:
    """A tab, driven by the DevTools protocol over the pipes of a browser of its own."""

    def __init__(self, browser: subprocess.Popen[bytes]) -> None:
        assert browser.stdin and browser.stdout
        self.requests, self.replies = browser.stdin, browser.stdout.fileno()
        self.unread = b""
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ["Page", "Network", "Log"]:
            self.call(f"{domain}.enable")

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            more = os.read(self.replies, 1 << 16)
            if not more:
                raise Failure("Chromium ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method: str, **params: object) -> Any:
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.requests.write(json.dumps(request).encode() + b"\0")
        self.requests.flush()
        while "id" not in (reply := self.receive()):
            pass
        if "error" in reply:
            raise Failure(f"{method}: {reply['error']}")
        return reply["result"]

    def heard(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, page: Path) -> None:
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.receive()

    def value(self, script: str) -> Any:
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        if "exceptionDetails" in result:
            raise Failure(result["result"]["description"])
        return result["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        found = f"[...document.querySelectorAll('{selector}')]"
        return list(self.value(f"{found}.map(element => element.textContent)"))

    def press(self, key: str, code: int) -> None:
        for kind in ["rawKeyDown", "keyUp"]:
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code)


@contextmanager
def browse(chromium: Path, folder: Path) -> Iterator[Tab]:
    flags = ["--headless", "--no-sandbox", "--remote-debugging-pipe", "--window-size=1400,1000"]
    flags += ["--disable-background-networking", f"--user-data-dir={folder / 'profile'}"]
    # The protocol's pipes are descriptors 3 and 4.
    launch: list[Word] = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
    launch += ["timeout", str(TIME_LIMIT), chromium, *flags]
    with subprocess.Popen(launch, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as browser:
        yield Tab(browser)


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise Failure(f"{what}: {found!r}, not {expected!r}")


def inspect(tab: Tab, page: Path, tags: str, flaws: str) -> None:
    """Opens a page, which may have only `tags`, and in which the script `flaws` must find none."""
    tab.open(page)
    found = tab.value("[...document.querySelectorAll('*')].map(element => element.localName)")
    expect("unknown elements", set(found) - set(tags.split()), set())
    expect("flaws in the pictures", tab.value(f"{{ {GEOMETRY} {flaws} }}"), [])
    requests = [it["request"]["url"] for it in tab.heard("Network.requestWillBeSent")]
    expect("requests", requests, [page.as_uri()])
    expect("complaints", tab.heard("Log.entryAdded"), [])
    expect("sideways scrolling", tab.value("document.body.scrollWidth > innerWidth"), False)
    tab.open(page)


def expect_themes(tab: Tab, shape: str, label: str) -> None:
    """The page, and an SVG shape and label of it, follow the reader's light or dark theme."""
    parts = [["body", "backgroundColor"], [shape, "fill"], ["h1", "color"], [label, "fill"]]
    for theme in ["light", "dark"]:
        features = [{"name": "prefers-color-scheme", "value": theme}]
        tab.call("Emulation.setEmulatedMedia", features=features)
        is_dark = tab.value(
            f"""{json.dumps(parts)}
            .map(([what, key]) => getComputedStyle(document.querySelector(what))[key])
            .map(color => color.match(/\\d+/)[0] < 128)"""
        )
        expect(f"dark in {theme}", is_dark, [theme == "dark"] * 2 + [theme == "light"] * 2)


def check_pages(description: str | None, *cases: Callable[[Path, Tab, Path], None]) -> int:
    """Gives each case the `ovir` of the command line, a tab and a folder. Gives the exit status."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--ovir", type=tool, required=True)
    parser.add_argument("--chromium", type=tool, default="chromium")
    args = parser.parse_args()

    def run(case: Callable[[Path, Tab, Path], None]) -> None:
        with tempfile.TemporaryDirectory() as folder, browse(args.chromium, Path(folder)) as tab:
            case(args.ovir, tab, Path(folder))

    return run_cases({case.__name__: partial(run, case) for case in cases})
