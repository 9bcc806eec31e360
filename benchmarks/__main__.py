"""Run benchmarks and print their tables; with --write, put them into docs/benchmarks.md.

A benchmark is a module `bench_NAME.py`. Its docstring is its title and method, and its `run()` returns Markdown.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import ROOT
from mmgauss.files import atomic

PAGE = ROOT / "docs" / "benchmarks.md"
NAMES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
HEAD = """# Benchmarks

`make benchmarks` measures everything here and rewrites this page; `python -m benchmarks NAME` runs one section.
Peers run side by side with mmgauss, on the same inputs in the same run. Unless a section says otherwise, the
contestants take turns and a time is the median after a warm-up. All figures are from a CPU: GPU speed is not measured.
"""


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = model[1] if model else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}, PyTorch {version('torch')}"


def section(name: str) -> str:
    module = import_module(f"benchmarks.bench_{name}")
    title, _, method = str(module.__doc__).strip().partition("\n")
    source = f"Measured by `python -m benchmarks {name}` on {machine()}."
    return f"## {title.rstrip('.')}\n\n{method.strip()}\n\n{module.run()}\n\n{source}\n"


def write(name: str, text: str) -> None:
    parts = re.split(r"\n<!-- (\w+) -->\n", PAGE.read_text(encoding="utf-8") if PAGE.exists() else "")
    sections = dict(zip(parts[1::2], parts[2::2], strict=True)) | {name: text}
    body = "".join(f"\n<!-- {key} -->\n{sections[key]}" for key in NAMES if key in sections)
    with atomic(PAGE) as draft:
        draft.write_text(HEAD + body, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--write", action="store_true", help="rewrite their sections of docs/benchmarks.md")
    args = parser.parse_args()
    if strangers := set(args.names) - set(NAMES):
        parser.error(f"no benchmark is called {', '.join(strangers)}")
    if len(args.names) != 1:  # Each gets a fresh process, as some peers patch libraries when they are imported.
        for name in args.names or NAMES:
            subprocess.run([sys.executable, "-m", "benchmarks", name, *["--write"] * args.write], check=True)
        sys.exit()
    print(text := section(args.names[0]), flush=True)
    if args.write:
        write(args.names[0], text)
