"""What the checks share: running tools, and reporting on many cases at once."""

import random
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

WORKERS = 2
TIME_LIMIT = 120
ORDERS = 3
LEVELS = ["-O1", "-O2", "-O3"]
CPS = "ds2cps,cps2ds"
# These rewrite every function, so their output also goes to the judges that run programs.
THOROUGH = [CPS, "standardize{canonical=true}", "inline{all=true}"]

Word = str | Path
Case = Callable[[], None]


class Failure(Exception):
    """Why one case failed."""


@contextmanager
def after(pipeline: str) -> Iterator[None]:
    """Makes a failure say what the program had been through."""
    try:
        yield
    except Failure as failure:
        raise Failure(f"after {pipeline}: {failure}") from failure


def tool(name: Word) -> Path:
    """The program at a path, or on PATH. A check never goes on without its judge."""
    found = shutil.which(name)
    if found is None:
        print(f"{name} is missing\n0 passed, 1 failed")
        sys.exit(1)
    return Path(found).absolute()


def attempt(*command: Word, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", timeout=TIME_LIMIT, check=False
    )


def succeed(*command: Word, stdin: str = "") -> subprocess.CompletedProcess[str]:
    result = attempt(*command, stdin=stdin)
    if result.returncode != 0:
        words = " ".join(map(str, command))
        raise Failure(f"`{words}` exited with {result.returncode}\n{result.stderr[:1000]}")
    return result


def output(*command: Word, stdin: str = "") -> str:
    return succeed(*command, stdin=stdin).stdout


def pipelines(ovir: Path, seed: str) -> list[str]:
    """Each pass alone, then all of them in a few orders that `seed` picks."""
    passes = re.findall(r"^([\w-]+) ", output(ovir, "list", "passes"), re.MULTILINE)
    passes += ["reshape{mode=arg}", "closure-convert{dispatch=true}", *THOROUGH]
    shuffler = random.Random(seed)
    return passes + [",".join(shuffler.sample(passes, len(passes))) for _ in range(ORDERS)]


def expect_same(what: str, found: str, expected: str) -> None:
    if found != expected:
        pairs = zip([*found.split("\n"), None], [*expected.split("\n"), None], strict=False)
        line, (ours, theirs) = next((n, p) for n, p in enumerate(pairs, 1) if p[0] != p[1])
        raise Failure(f"{what}: line {line} is {ours!r}, not {theirs!r}")


def expect_no_direct_op(native: str) -> None:
    found = re.search(r'^ *(%[^=]* = )?"?direct\..*', native, re.MULTILINE)
    if found:
        raise Failure(f"{CPS} leaves `{found[0].strip()}`")


def files(folder: Path, pattern: str) -> list[Path]:
    """The files under `folder`, of which there must be some."""
    found = sorted(folder.rglob(pattern))
    if not found:
        print(f"{folder} has no {pattern}\n0 passed, 1 failed")
        sys.exit(1)
    return found


def run_cases(cases: Mapping[str, Case], summary: Callable[[], None] = lambda: None) -> int:
    """Runs the cases and then `summary`, which may fail too. Reports, and gives the exit status."""

    def passes(name: str, case: Case) -> bool:
        try:
            case()
        except (Failure, OSError, subprocess.TimeoutExpired) as error:
            print(f"{name}: {error}", flush=True)
            return False
        return True

    with ThreadPoolExecutor(WORKERS) as pool:
        passed = sum(pool.map(passes, cases, cases.values()))
    failed = len(cases) - passed + (not passes("in all", summary))
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1
