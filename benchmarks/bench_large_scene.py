"""Memory on a 20,000 × 20,000 scene.

The scene is a mosaic of a real DOTA scene and its labels. A figure is the peak resident memory of a whole command, on
a CPU, pictures included. The detectors have random weights. The small one keeps 100 boxes on each of 625 tiles. To save
time, the ResNet-50 one gets 16 larger tiles, which it resizes to its usual 1024 input.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench_dota import mosaics
from benchmarks.harness import peak_gigabytes, table

PREDICTIONS = {
    "ssdd/retinanet_kld": ("--size", 1024, "--cfg-options", "model.test_cfg.score_thr=0"),
    "kld/retinanet_dota": ("--size", 5000, "--gap", 0),
}


def peak(*command: object) -> str:
    return f"{peak_gigabytes(*command):.2f} GB"


def random_checkpoint(name: str, path: Path) -> Path:
    import torch
    from mmengine.registry import MODELS, init_default_scope

    from mmgauss.plugin.configs import load_config

    init_default_scope("mmrotate")
    model = MODELS.build(load_config(name).model)
    model.bbox_head.init_weights()
    torch.save({"state_dict": model.state_dict()}, path)
    return path


def run() -> str:
    with TemporaryDirectory() as name:
        folder = Path(name)
        scene = mosaics(folder / "scene", 20_000, 1)
        rows = [("`split`, 625 tiles, 8 workers", peak("split", scene, folder / "tiles", "--workers", 8))]
        for config, options in PREDICTIONS.items():
            inputs = config, random_checkpoint(config, folder / "weights.pth"), scene
            memory = peak("predict", *inputs, "--out", folder / config, "--device", "cpu", *options)
            rows.append((f"`predict {config}`", memory))
    return table(["Command", "Peak memory"], rows)
