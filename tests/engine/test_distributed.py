import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from mmseg_volumetric import Data, train

TOOLS = Path(__file__).parents[2] / "tools"

# Slurm's part in a launch: it starts the tasks, and tells each its rank.
SRUN = """#!/usr/bin/env bash
echo "srun $*"
while [[ $1 == --* ]]; do
    [[ $1 == --ntasks=* ]] && export SLURM_NTASKS=${1#*=}
    shift
done
tasks=()
for ((rank = 0; rank < SLURM_NTASKS; rank++)); do
    SLURM_PROCID=$rank SLURM_LOCALID=$rank SLURM_NODELIST=127.0.0.1 "$@" &
    tasks+=($!)
done
for task in "${tasks[@]}"; do wait "$task" || exit; done
"""
SCONTROL = '#!/usr/bin/env bash\necho "$3"\n'


@pytest.fixture
def launch(tmp_path):
    """Run one of the scripts once for each set of variables, all at once. Return their output."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
    shared = {key: value for key, value in os.environ.items() if key != "MASTER_ADDR"}
    shared |= dict(PYTHON=sys.executable, PORT=port, MASTER_PORT=port, OMP_NUM_THREADS="1")
    shared |= dict(PATH=f"{tmp_path}{os.pathsep}{shared['PATH']}", CUDA_VISIBLE_DEVICES="")
    shared["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)  # Loopback.
    jobs = []

    def run(script, arguments, *variables):
        logs = [tmp_path / f"{number}.log" for number in range(len(variables))]
        for log, own in zip(logs, variables, strict=True):
            with log.open("w") as file:
                options = dict(env=shared | own, stdout=file, stderr=file, cwd=tmp_path)
                jobs.append(subprocess.Popen([TOOLS / script, *arguments], **options))
        statuses = [job.wait(300) for job in jobs]
        output = "".join(log.read_text() for log in logs)
        assert not any(statuses), output
        return output

    yield run
    for job in jobs:
        job.terminate()


@pytest.fixture
def mixed(scenes):
    """In order and in pairs, two ranks get masks and no masks by turns, and tags and nothing."""
    for number in (2, 4, 5, 7, 10, 11, 12):
        (scenes / f"masks/{number:02}.png").unlink()
    rows = (scenes / "sizes.csv").read_text().splitlines()
    rows[10], rows[11], rows[12] = "10.png,yes,?", "11.png,yes,yes", "12.png,?,?"
    (scenes / "sizes.csv").write_text("\n".join(row for row in rows if row[:2] != "01"))
    return Data(scenes / "images", scenes / "sizes.csv", scenes / "masks")


def options_of(data):
    return ["--images", data.images, "--sizes", data.sizes, "--masks", data.masks]


def test_two_nodes_and_accumulation_match_one_process(tiny_config, mixed, launch, tmp_path):
    tiny_config.model.backbone.norm_eval = True
    tiny_config.model.decode_head.norm_cfg = tiny_config.model.auxiliary_head.norm_cfg = None
    steps = tiny_config.train_dataloader.dataset.pipeline
    steps[:] = [step for step in steps if step.type != "RandomFlip"]
    tiny_config.train_dataloader.sampler.shuffle = False
    tiny_config.val_dataloader.dataset.pipeline[1].scale = (20, 16)
    # Unlike Adam's, these steps show a wrong scale of the gradient.
    tiny_config.optim_wrapper.optimizer = dict(type="SGD", lr=0.1)
    tiny_config.param_scheduler = None
    tiny_config.default_hooks.logger.interval = 1
    tiny_config.dump(tmp_path / "tiny.py")
    joint = {"train_dataloader.batch_size": 4, "train_cfg.max_iters": 3}
    expected = train(tiny_config, mixed, work_dir=tmp_path / "joint", cfg_options=joint)

    arguments = ["tiny.py", "1", *options_of(mixed), "--cfg-options", "train_cfg.max_iters=6"]
    arguments += ["train_dataloader.batch_size=1", "optim_wrapper.accumulative_counts=2"]
    nodes = [dict(NNODES="2", NODE_RANK=rank) for rank in "01"]
    output = launch("dist_train.sh", arguments, *nodes)
    first_line = next(line for line in output.splitlines() if "Iter(train)" in line)
    assert "decode.loss_ce" in first_line

    def weights(name):
        return dict(torch.load(tmp_path / name)["state_dict"])

    torch.testing.assert_close(weights("run/iter_6.pth"), weights("joint/iter_3.pth"))
    with pytest.raises(AssertionError):
        torch.testing.assert_close(weights("run/iter_6.pth"), weights("joint/iter_2.pth"))
    score = torch.load(tmp_path / "run/iter_6.pth")["message_hub"]["runtime_info"]["best_score"]
    assert score == pytest.approx(expected.message_hub.get_info("best_score"), abs=0.01)


def test_slurm_tasks_resume_a_run_in_mixed_precision(tiny_config, mixed, launch, tmp_path):
    for name, text in (("srun", SRUN), ("scontrol", SCONTROL)):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    tiny_config.train_dataloader.update(batch_size=2, sampler=dict(shuffle=False))
    tiny_config.optim_wrapper.accumulative_counts = 2
    tiny_config.param_scheduler = None
    tiny_config.dump(tmp_path / "tiny config.py")
    train(tiny_config, mixed, amp=True)
    (tmp_path / "run/iter_4.pth").unlink()

    arguments = ["short", "sizes", "tiny config.py", *options_of(mixed), "--amp", "--resume"]
    variables = dict(GPUS="2", GPUS_PER_NODE="2", SRUN_ARGS="--time=5 --mem=1G")
    output = launch("slurm_train.sh", arguments, variables)
    assert "--partition=short --job-name=sizes --gres=gpu:2 --ntasks=2" in output
    assert "GPU number: 2" in output and "resumed epoch: 0, iter: 2" in output
    before, after = (torch.load(tmp_path / f"run/iter_{step}.pth") for step in (2, 4))
    for key in ("backbone.conv1.weight", "auxiliary_head.conv_seg.weight"):
        assert (after["state_dict"][key] - before["state_dict"][key]).abs().max() > 0
