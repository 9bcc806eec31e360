"""Adapters for OpenMMLab. Importing this package registers every part under the scope ``mmgauss``.

The parts in ``rotated`` build on MMRotate and are left out where it is not installed; all others need MMDetection only.
"""

from importlib import import_module
from importlib.util import find_spec
from pkgutil import walk_packages

for _module in walk_packages(__path__, f"{__name__}."):
    if not _module.name.startswith(f"{__name__}.rotated.") or find_spec("mmrotate"):
        import_module(_module.name)
