"""`mmgauss train`, `test`, `demo` and `config`, and the scripts in tools/."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import nullcontext

import pytest
import torch
from mmengine import Config
from mmengine.logging import MessageHub

from mmgauss import bundled
from mmgauss.errors import InputError
from mmgauss.plugin.configs import check_voting, load_config
from mmgauss.scenes.generated import write_scenes
from tests.plugin.test_checkpoints import MakesAFolder

pytest.importorskip("mmrotate")
CONFIG = "demo/retinanet"


@pytest.fixture
def scenes(tmp_path):
    for seed, part in enumerate(["train", "test"]):
        write_scenes(tmp_path / "scenes" / part, 2, seed)
    return tmp_path / "scenes"


@pytest.fixture
def flags(scenes, tmp_path):
    """Gives the flags of a short run, with more settings."""

    def arguments(*settings, epochs=1):
        common = [
            f"train_cfg.max_epochs={epochs}",
            "default_hooks.checkpoint.interval=1",
            "train_dataloader.batch_size=1",
        ]
        return ["--data-root", str(scenes), "--work-dir", str(tmp_path / "run"), "--cfg-options", *common, *settings]

    return arguments


def test_train_test_and_resume(cli, flags, tmp_path):
    loss = "model.bbox_head.loss_bbox"
    schedule = [f"{loss}.type=mmgauss.ProbIoULoss", f"{loss}.switch_epoch=1", f"{loss}.early_weight=0"]
    status, out, _ = cli("train", CONFIG, "--json", "--auto-scale-lr", *flags(*schedule))
    first = tmp_path / "run/epoch_1.pth"
    assert status == 0 and "dota/AP50" in (scores := json.loads(out))
    assert not MessageHub.get_current_instance().get_scalar("train/loss_bbox").data[0].any()
    assert torch.load(first, weights_only=True)["optimizer"]["param_groups"][0]["initial_lr"] == 0.004 / 8
    assert json.loads(cli("test", CONFIG, first, "--json", *flags())[1]) == scores

    status, _, error = cli("train", CONFIG, *flags())
    assert status == 2 and "holds checkpoints" in error
    (tmp_path / "run/epoch_2.pth").write_bytes(first.read_bytes()[:1000])
    (tmp_path / "run/last_checkpoint").write_text("")
    checkpoint = torch.load(first, weights_only=True)
    checkpoint["meta"].update(config=f"open({str(tmp_path / 'ran')!r}, 'w')", trap=MakesAFolder(tmp_path / "ran"))
    torch.save(checkpoint, first)
    assert cli("train", CONFIG, "--resume", *flags(*schedule, epochs=2))[0] == 0
    assert torch.load(tmp_path / "run/epoch_2.pth", weights_only=True)["meta"]["iter"] == 4
    resumed = MessageHub.get_current_instance().get_scalar("train/loss_bbox").data[0]
    assert len(resumed) == 2 and resumed.all() and not (tmp_path / "ran").exists()

    status, _, error = cli("test", CONFIG, first, *flags("model.bbox_head.feat_channels=16"))
    assert status == 2 and "does not fit this config" in error


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--amp"], "--amp needs a GPU"),
        (["--data-root", "nowhere"], "no data at nowhere"),
        (["--cfg-options", "val_dataloader.dataset.ann_file=gone"], "gone"),
        (["--cfg-options", "model.bbox_head.loss_bbox.type=mmgauss.KLLoss"], "did you mean 'mmgauss.KLDLoss'"),
        (["--cfg-options", "model.bbox_head.loss_bbox.beta=1"], "_delete_=True"),
        (["--cfg-options", "model.test_cfg.vote_thr=0.5"], "RetinaHead cannot vote"),
        (["--cfg-options", "seed"], "KEY=VALUE"),
    ],
)
def test_mistakes_are_one_line_before_any_work(cli, flags, tmp_path, arguments, message):
    if "--amp" in arguments and torch.cuda.is_available():
        pytest.skip("there is a GPU")
    status, _, error = cli("train", CONFIG, *flags(), *arguments)
    assert status == 2 and message in error and error.count("\n") == 1 and not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "name, votes",
    [("gaucho/fcos_dota", True), ("ssdd/recommended", True), ("ssdd/stock", False), ("kld/r3det_dota", False)],
)
def test_only_a_head_that_votes_takes_the_threshold(name, votes):
    check_voting(load_config(name, {"model.test_cfg.vote_thr": None}))
    with nullcontext() if votes else pytest.raises(InputError, match="cannot vote"):
        check_voting(load_config(name, {"model.test_cfg.vote_thr": 0.5}))


def test_too_few_classes_and_a_broken_config(cli, flags, tmp_path):
    assert "num_classes=1" in cli("train", CONFIG, *flags("train_dataloader.dataset.classes=[boat,car]"))[2]
    (tmp_path / "broken.py").write_text("model = dict(")
    for config, message in ((tmp_path / "broken.py", "SyntaxError"), (tmp_path / "absent.py", "no config at")):
        status, _, error = cli("train", config)
        assert status == 2 and message in error


def test_a_killed_run_resumes(cli, flags, tmp_path, pytestconfig):
    command = [sys.executable, pytestconfig.rootpath / "tools/train.py", CONFIG, *flags(epochs=1000)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        # Any epoch after the first will do: each checkpoint is deleted two epochs later.
        while not {path.stem for path in tmp_path.glob("run/epoch_*.pth")} - {"epoch_1"}:
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    done = max(torch.load(path, weights_only=True)["meta"]["epoch"] for path in tmp_path.glob("run/epoch_*.pth"))
    assert cli("train", CONFIG, "--resume", *flags(epochs=done + 1))[0] == 0
    assert len(MessageHub.get_current_instance().get_scalar("train/loss").data[0]) in (2, 4)
    assert (tmp_path / f"run/epoch_{done + 1}.pth").exists()


def test_two_ranks_while_one_has_no_objects(flags, scenes, tmp_path, pytestconfig):
    (scenes / "train/labelTxt/0001.txt").write_text("")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = os.environ | dict(PYTHON=sys.executable, PORT=str(port), CUDA_VISIBLE_DEVICES="")
    command = [pytestconfig.rootpath / "tools/dist_train.sh", CONFIG, "2", "--json", *flags(epochs=2)]
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert "dota/AP50" in json.loads(done.stdout)
    assert torch.load(tmp_path / "run/epoch_2.pth", weights_only=True)["meta"]["iter"] == 2


def test_the_slurm_scripts_pass_arguments_whole(tmp_path, pytestconfig):
    (tmp_path / "srun").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "srun").chmod(0o755)
    env = os.environ | dict(PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}", GPUS="2")
    for command, last in (("train", ["--work-dir", "my run"]), ("test", ["my run"])):
        script = pytestconfig.rootpath / f"tools/slurm_{command}.sh"
        seen = subprocess.check_output(
            [script, "gpu", "job", "a b.py", "my run", "--amp"], env=env, text=True
        ).splitlines()
        assert {"--partition=gpu", "--ntasks=2", "--gres=gpu:2"} <= set(seen)
        assert seen[seen.index("mmgauss") + 1 :] == [command, "a b.py", *last, "--amp", "--launcher", "slurm"]


def test_the_demo_learns(cli, tmp_path):
    status, out, _ = cli(
        "demo", "--work-dir", tmp_path, "--scenes", 200, "--json", "--cfg-options", "train_cfg.max_epochs=5"
    )
    assert status == 0 and json.loads(out)["AP50"] > 0.2 and (tmp_path / "demo.png").stat().st_size > 10_000
    assert "not empty" in cli("demo", "--work-dir", tmp_path)[2]


def test_a_config_is_written_out_whole(cli, tmp_path):
    assert "kld/retinanet_dota" in cli("config")[1].split()
    assert cli("config", "kld/retinanet_dota", "--out", tmp_path / "mine.py")[0] == 0
    assert "_base_ =" not in (tmp_path / "mine.py").read_text()
    assert Config.fromfile(tmp_path / "mine.py").model.bbox_head.loss_bbox == dict(
        type="mmgauss.KLDLoss", loss_weight=5.5
    )
    assert "exists" in cli("config", "gwd/retinanet_dota", "--out", tmp_path / "mine.py")[2]


def test_no_config_and_no_checkpoint_is_lost(cli, flags, tmp_path):
    (run := tmp_path / "run").mkdir()
    (mine := run / "mine.py").write_text(text := f"_base_ = {str(bundled.find_config(CONFIG))!r}\nresume = True\n")
    assert cli("train", mine, *flags(epochs=2))[0] == 0 and mine.read_text() == text
    assert cli("train", CONFIG, "--overwrite", *flags("resume=True"))[0] == 0
    assert [path.name for path in run.glob("*.pth")] == ["epoch_1.pth"] and len(list(run.glob("*/replaced_*.pth"))) == 2
    record = (run / "retinanet.py").read_text()
    assert cli("test", CONFIG, run / "epoch_1.pth", *flags())[0] == 0 and (run / "retinanet.py").read_text() == record


def test_bundled_configs_have_work_folders_of_their_own():
    assert len({bundled.run_name(bundled.find_config(name)) for name in bundled.names()}) == len(bundled.names())


@pytest.mark.parametrize(
    "setting", ["optim_wrapper.optimizer.momentum=1", "param_scheduler.0.type=No", "runner_type=A"]
)
def test_parts_that_are_built_late_fail_early(cli, flags, setting):
    status, _, error = cli("train", CONFIG, *flags(setting))
    assert status == 2 and setting.partition(".")[0].partition("=")[0] in error.splitlines()[-1]


def test_two_runs_of_one_name_keep_their_own_logs(cli, flags, monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda *_: "20270101_000000")
    for _ in range(2):
        assert cli("train", CONFIG, "--overwrite", *flags())[0] == 0
        assert len(MessageHub.get_current_instance().get_scalar("train/loss").data[0]) == 2
