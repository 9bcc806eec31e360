"""Packaging. OpenMMLab is no requirement: its two lines overwrite each other, so `mmgauss setup` installs it."""

from pathlib import Path
from runpy import run_path

from setuptools import find_namespace_packages, find_packages, setup

ROOT = Path(__file__).parent


def requirements(name: str) -> list[str]:
    lines = (ROOT / "requirements" / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


config_folders = find_namespace_packages(include=["configs", "configs.*"], exclude=["*.__pycache__"])

setup(
    name="mmgauss",
    version=run_path(str(ROOT / "mmgauss" / "__init__.py"))["__version__"],
    description="Boxes as Gaussians for MMRotate and MMDetection: losses, assigners, coders and similarities",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["mmgauss", "mmgauss.*"]) + [f"mmgauss.{name}" for name in config_folders],
    package_dir={"mmgauss": "mmgauss", "mmgauss.configs": "configs"},
    install_requires=requirements("runtime"),
    extras_require={name: requirements(name) for name in ("tests", "lint", "benchmarks")},
    entry_points={"console_scripts": ["mmgauss = mmgauss.cli:main"]},
)
