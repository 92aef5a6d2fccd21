import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import mmseg_volumetric as volumetric
from mmseg_volumetric import Data, InputError, ReadOptions, evaluate, fit, read_table, write_table
from mmseg_volumetric.apis.fitting import stages
from mmseg_volumetric.cli import main
from mmseg_volumetric.engine.progress_hook import ProgressHook
from mmseg_volumetric.runs.score import Score


def miou(run, plots):
    return evaluate(run, plots / "images", masks=plots / "truth").miou


def test_sizes_alone_give_good_masks_on_new_images(run, new_plots):
    assert miou(run.folder, new_plots) > 90
    assert run.findings == []
    assert (run.held_back.images, run.fitted.images) == (4, 20)
    names = {path.name for path in run.folder.iterdir()}
    assert names == {
        *("run.json", "config.py", "model.pth", "report.html", "stated.csv", "predicted.csv")
    }


def test_a_moved_run_is_an_ordinary_config_and_checkpoint(run, new_plots, tmp_path):
    moved = shutil.copytree(run.folder, tmp_path / "moved")
    assert str(run.folder) not in (moved / "config.py").read_text()
    data = Data(new_plots / "images", masks=new_plots / "truth")
    metrics = volumetric.test(moved / "config.py", moved / "model.pth", data, work_dir=tmp_path)
    assert metrics["mIoU"] == pytest.approx(miou(moved, new_plots), abs=0.01)


def test_the_backbone_model_learns_from_sizes_and_some_masks(
    plots, new_plots, tiny_dinov2, tmp_path, monkeypatch
):
    (tmp_path / "masks").mkdir()
    shutil.copy(plots / "truth/0.png", tmp_path / "masks")
    monkeypatch.setattr(stages, "_choose", lambda trials: "dinov2")
    run = fit(
        plots / "sizes.csv",
        plots / "images",
        tmp_path / "run",
        masks=tmp_path / "masks",
        backbone=str(tiny_dinov2),
        resolution=112,
        cfg_options={"steps": dict(trial=60, final=40)},
    )
    assert set(run.trials) == {"colour", "dinov2"} and run.fitted.masks == 1
    assert miou(run.folder, new_plots) > 75


def test_masks_need_no_table(plots, new_plots, quick, tmp_path):
    classes = ReadOptions(classes=["soil", "grass", "water"])
    run = fit(
        None, plots / "images", tmp_path, masks=plots / "truth", table_options=classes, **quick
    )
    assert run.held_back.miou > 85 and miou(tmp_path, new_plots) > 90


def test_an_interrupted_fit_goes_on(plots, quick, run, tmp_path, monkeypatch):
    steps, original = [], ProgressHook.after_train_iter

    def count_and_stop(self, runner, *args, **kwargs):
        self.interval = 10
        original(self, runner, *args, **kwargs)
        steps.append(runner.iter)
        if len(steps) == 45:
            raise KeyboardInterrupt

    monkeypatch.setattr(ProgressHook, "after_train_iter", count_and_stop)
    arguments = plots / "sizes.csv", plots / "images"
    with pytest.raises(KeyboardInterrupt):
        fit(*arguments, tmp_path / "run", **quick)
    with pytest.raises(InputError, match="unfinished"):
        evaluate(tmp_path / "run")
    resumed = fit(*arguments, (tmp_path / "run").rename(tmp_path / "moved"), **quick)
    assert steps[45:] == list(range(10, 30))
    assert resumed.losses == run.losses and resumed.trials == run.trials


def test_other_files_and_finished_runs_are_kept(plots, run, quick):
    arguments = plots / "sizes.csv", plots / "images"
    with pytest.raises(InputError, match="finished run"):
        fit(*arguments, run.folder, **quick)
    with pytest.raises(InputError, match="other files"):
        fit(*arguments, plots, overwrite=True, **quick)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--resolution", "9"], "--resolution must be"),
        (["--backbone", "."], "Cannot get config.json"),
        (["--list", "two.txt"], "at least 4"),
    ],
)
def test_bad_options_stop_before_any_work(options, message, plots, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "two.txt").write_text("0\n1\n")
    command = ["fit", str(plots / "sizes.csv"), "--images", str(plots / "images"), "-o", "run"]
    assert main([*command, *options]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "run").exists()


def test_a_table_unrelated_to_its_images_does_not_pass(plots, quick, tmp_path):
    table = read_table(plots / "sizes.csv")
    classes = ("<b>soil</b>", "{{grass}}", "=water")
    shuffled = replace(table, images=table.images[7:] + table.images[:7], classes=classes)
    write_table(shuffled, tmp_path / "sizes.csv")
    run = fit(tmp_path / "sizes.csv", plots / "images", tmp_path / "run", **quick)
    assert any("sizes of" in finding for finding in run.findings)
    report = (run.folder / "report.html").read_text()
    assert "cannot be trusted" in report and "&lt;b&gt;soil" in report and "<b>soil" not in report


def test_sixteen_bit_images_share_the_training_range(plots, quick, tmp_path):
    (tmp_path / "images").mkdir()
    for path in (plots / "truth").iterdir():
        levels = np.array([1000, 2000, 3000], np.uint16)[np.array(Image.open(path))]
        Image.fromarray(levels).save(tmp_path / "images" / f"{path.stem}.png")
    fit(plots / "sizes.csv", tmp_path / "images", tmp_path / "run", **quick)
    # Scaled by itself, this image would be white, like water.
    Image.fromarray(np.full((40, 40), 2000, np.uint16)).save(tmp_path / "even.tif")
    result = volumetric.predict(tmp_path / "run", tmp_path / "even.tif", tmp_path / "out")
    assert result.sizes.target.tolist() == [[0, 1, 0]]


def test_two_processes_make_one_run(plots, new_plots, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    launch += ["--local-addr=127.0.0.1", "-m", "mmseg_volumetric", "fit", plots / "sizes.csv"]
    launch += ["--images", plots / "images", "-o", tmp_path, "--model", "colour"]
    launch += ["--launcher", "pytorch", "--cfg-options", "steps.trial=30", "steps.final=30"]
    subprocess.run(launch, check=True, timeout=300)
    assert json.loads((tmp_path / "run.json").read_text())["fitted"]["images"] == 20
    assert miou(tmp_path, new_plots) > 90


@pytest.mark.parametrize(
    ("colour", "dinov2", "masks", "winner"),
    [(11, 10, 0, "colour"), (13, 10, 0, "dinov2"), (13, 10, 5, "colour"), (13, 10, 4, "dinov2")],
)
def test_the_choice_favours_colour_and_trusts_masks(colour, dinov2, masks, winner):
    trials = {"colour": Score(9, masks, 80, colour, {}), "dinov2": Score(9, masks, 70, dinov2, {})}
    assert stages._choose(trials) == winner


def test_the_demo_scores_unseen_scenes_and_draws_them(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path)]) == 0
    assert float(capsys.readouterr().out.split("mIoU ")[1].split()[0]) > 85
    assert Image.open(tmp_path / "demo.png").width > 1000
    assert "Test images" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "data/masks").exists()


def test_the_fine_tuning_config_moves_the_backbone(plots, tiny_dinov2, tmp_path):
    from safetensors.torch import load_file

    options = {
        "model.backbone.name": str(tiny_dinov2),
        "model.decode_head.in_channels": 32,
        "train_cfg.max_iters": 3,
        "train_dataloader.batch_size": 2,
        "train_dataloader.num_workers": 0,
        "val_dataloader.num_workers": 0,
        "val_dataloader.dataset.limit": 2,
    }
    data = Data(plots / "images", plots / "sizes.csv")
    runner = volumetric.train("dinov2_finetune_voc", data, work_dir=tmp_path, cfg_options=options)
    before = load_file(tiny_dinov2 / "model.safetensors")["embeddings.position_embeddings"]
    after = runner.model.backbone.network.embeddings.position_embeddings.cpu()
    assert not torch.equal(before, after) and torch.allclose(before, after, atol=1e-3)
