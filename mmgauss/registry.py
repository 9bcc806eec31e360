"""Child registries of scope ``mmgauss``. MMEngine imports this module when a config says ``type='mmgauss.Name'``."""

from mmengine import registry as root


def _child(parent: root.Registry) -> root.Registry:
    return root.Registry(parent.name, parent=parent, scope="mmgauss", locations=["mmgauss.plugin"])


DATASETS = _child(root.DATASETS)
HOOKS = _child(root.HOOKS)
METRICS = _child(root.METRICS)
MODELS = _child(root.MODELS)
TASK_UTILS = _child(root.TASK_UTILS)
TRANSFORMS = _child(root.TRANSFORMS)
