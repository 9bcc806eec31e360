"""Write docs/api.md from the signatures and docstrings of the public names."""

import inspect
import re
from pathlib import Path

from mmengine.registry import Registry

import mmgauss.plugin  # noqa: F401
from mmgauss import alignment, functional, registry
from mmgauss.files import atomic

PAGE = Path(__file__).parents[1] / "docs/api.md"
HEAD = """# API reference

`python tools/api_reference.py` writes this page from the docstrings. For the commands, see `mmgauss COMMAND --help`.
"""


def markdown(docstring: str) -> str:
    text = re.sub(r":\w+:`|``", "`", inspect.cleandoc(docstring))
    text = re.sub(r"(?m)^>>> .*(\n.+)*", lambda example: f"```pycon\n{example[0]}\n```", text)

    def as_list(arguments: re.Match) -> str:
        return re.sub(r"(?m)^    (\S[^:]*):", r"- `\1`:", arguments[1]).replace("\n        ", "\n  ")

    return re.sub(r"(?m)^(?:Args|Attributes):\n((?:    .*\n?)+)", as_list, text)


def call(name: str, function: object) -> str:
    """The signature without ``self`` and the types, and with a default such as 1/12 as a fraction."""

    def shown(parameter: inspect.Parameter) -> str:
        default = parameter.default
        if isinstance(default, float) and len(repr(default)) > 12:
            return f"{parameter.name}=1/{1 / default:g}"
        if inspect.isfunction(default):
            return f"{parameter.name}={default.__name__}"
        return str(parameter.replace(annotation=parameter.empty))

    parameters = [shown(p) for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return f"{name}({', '.join(parameters)})"


def has_options(base: type) -> bool:
    return base.__module__.startswith("mmgauss") and "Args:" in (base.__doc__ or "")


def entry(name: str, thing: object) -> str:
    if not inspect.isclass(thing):
        return f"### {name}\n\n`{call(name, thing)}`\n\n{markdown(thing.__doc__)}"
    ours = [base for base in thing.__mro__ if base.__module__.startswith("mmgauss")]
    maker = next((base for base in ours if {"__init__", "__new__"} & vars(base).keys()), None)
    lines = [f"`{call(name, maker)}`"] if maker else []
    if parent := next(filter(has_options, thing.__mro__[1:]), None):
        lines.append(f"takes the options of [{parent.__name__}](#{parent.__name__.lower()}) too.")
    methods = [
        f"- `{call(key, getattr(thing, key))}`: {' '.join(markdown(member.__doc__).split())}"
        for key, member in vars(thing).items()
        if not key.startswith("_") and callable(getattr(thing, key)) and member.__doc__
    ]
    return "\n\n".join(filter(None, [f"### {name}", " ".join(lines), markdown(thing.__doc__), "\n".join(methods)]))


def exported(module: object) -> dict[str, object]:
    return {name: thing for name, thing in vars(module).items() if callable(thing) and not name.startswith("_")}


def page() -> str:
    registries = [part for part in vars(registry).values() if isinstance(part, Registry)]
    types = {name: kind for part in registries for name, kind in part.module_dict.items()}
    types = {name: kind for name, kind in types.items() if kind.__module__.startswith("mmgauss")}
    bases = {base.__name__: base for kind in types.values() for base in filter(has_options, kind.__mro__[1:])}
    bases = {name: base for name, base in bases.items() if name not in types}
    sections = {
        "mmgauss.functional": (functional.__doc__, exported(functional)),
        "Config types": ("Each is written as ``type='mmgauss.Name'``.", types),
        "Base classes": ("These hold the options that several types share.", bases),
        "mmgauss.alignment": (alignment.__doc__, exported(alignment)),
    }
    parts = [HEAD.strip()]
    for title, (summary, names) in sections.items():
        order = sorted(names, key=str.lower)
        parts += [f"## {title}", markdown(summary), *(entry(name, names[name]) for name in order)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    text = page()
    with atomic(PAGE) as draft:
        draft.write_text(text, encoding="utf-8")
