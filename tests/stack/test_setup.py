"""`mmgauss setup` and `doctor`, on made-up environments."""

import json
import subprocess
from pathlib import Path

import pytest

from mmgauss.stack import checks, install, lines

OFFICIAL = {"mmengine": "0.10.7", "mmcv": "2.0.1", "mmdet": "3.1.0"}
MAINTAINED = dict(pin.split("==") for pin in lines.MAINTAINED.values())


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Gives the installed distributions, to fill in, and the commands that were run."""
    present, commands = {"torch": "2.14.1"}, []

    def run(command, env=None, **_):
        commands.append((command[1:], env))
        if "--wheel-dir" in command:
            Path(command[command.index("--wheel-dir") + 1], "onedl_mmcv.whl").touch()
        return subprocess.CompletedProcess(command, 0)

    for module in (lines, install):
        monkeypatch.setattr(module, "version", present.get)
    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setattr(install.shutil, "which", lambda name, path=None: name if path else None)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return present, commands


@pytest.mark.parametrize("line", [OFFICIAL, {"mmcv-full": "1.7.0"}, MAINTAINED])
def test_an_installed_line_is_left_alone(cli, machine, line):
    present, commands = machine
    present.update(line)
    assert cli("setup")[0] == 0 and [command for command, _ in commands] == [["-m", "mmgauss", "doctor"]]


def test_mmcv_is_built_once_and_what_is_there_is_pinned(cli, machine):
    present, commands = machine
    present["onedl-mmengine"] = "0.10.9"
    assert cli("setup", "--cpu")[0] == cli("setup", "--cpu")[0] == 0
    builds = [(command, env) for command, env in commands if command[2:3] == ["wheel"]]
    assert len(builds) == 1 and "--no-build-isolation" in builds[0][0] and builds[0][1]["FORCE_CUDA"] == "0"
    last = [command for command, _ in commands if "install" in command][-1]
    assert {str(install.wheel_cache(None) / "onedl_mmcv.whl"), "torch==2.14.1", "onedl-mmengine==0.10.9"} <= set(last)
    assert lines.MAINTAINED["mmengine"] not in last


def test_a_login_node_builds_for_the_named_gpus(cli, machine, monkeypatch):
    monkeypatch.setattr("torch.version.cuda", "13.0")
    monkeypatch.setattr("torch.utils.cpp_extension.CUDA_HOME", None)
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.0;9.0")
    assert "no CUDA 13.0 toolkit" in cli("setup")[2]
    monkeypatch.setattr("torch.utils.cpp_extension.CUDA_HOME", "toolkit")
    assert cli("setup")[0] == 0
    env = next(env for _, env in machine[1] if env)
    assert (env["FORCE_CUDA"], env["TORCH_CUDA_ARCH_LIST"]) == ("1", "8.0;9.0")
    assert any(install.wheel_cache("8.0;9.0").glob("*.whl")) and not install.wheel_cache(None).exists()


@pytest.mark.parametrize(
    "line, problem, cure",
    [
        ({}, "not installed: mmengine, mmcv, mmdet", "mmgauss setup"),
        (MAINTAINED | {"mmdet": "3.3.0"}, "overwritten each other's files", "onedl-mmdetection mmdet"),
        (OFFICIAL | {"mmdet": "2.28.2"}, "mmdet 2.28.2 is too old", "pip uninstall -y mmengine mmcv mmdet &&"),
    ],
)
def test_doctor_names_the_problem_and_the_cure(cli, machine, line, problem, cure):
    machine[0].update(line)
    status, out, _ = cli("doctor", "--json")
    (found,) = json.loads(out)["problems"]
    assert status == 1 and problem in found["problem"] and cure in found["cure"]


@pytest.mark.parametrize(
    "line, module, error, cure",
    [
        (OFFICIAL, "mmrotate.models", "cannot import name 'Sequence' from 'collections'", "mmrotate.git@1.x"),
        (MAINTAINED, "mmcv.ops", "No module named 'mmcv._ext'", "pip uninstall -y onedl-mmcv && mmgauss setup"),
        (MAINTAINED, "cv2", "libGL.so.1: cannot open shared object file", "opencv-python-headless"),
    ],
)
def test_cures_for_failed_imports(machine, line, module, error, cure):
    machine[0].update(line)
    assert cure in checks.cure_for(module, ImportError(error))
