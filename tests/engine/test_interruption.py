import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
import torch
from mmengine import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmseg_volumetric import Data, InputError, train
from mmseg_volumetric.apis.configs import load_config, shipped_configs
from mmseg_volumetric.datasets import transforms
from mmseg_volumetric.engine import checkpoint_hook


@pytest.fixture
def data(scenes):
    return Data(scenes / "images", scenes / "sizes.csv")


@pytest.fixture
def stock_config(tiny_config):
    """With MMEngine's own loop and hook, and no fixed seed, like MMSeg's configs."""
    tiny_config.train_cfg.type = "IterBasedTrainLoop"
    tiny_config.default_hooks.checkpoint.type = "CheckpointHook"
    tiny_config.randomness.seed = None
    return tiny_config


def names(folder, pattern="*.pth"):
    return sorted(path.name for path in folder.glob(pattern))


def weights(path):
    return dict(torch.load(path)["state_dict"])


def test_a_kill_at_any_change_to_the_files_leaves_a_run_that_resumes(tiny_config, data, tmp_path):
    steps = tiny_config.train_dataloader.dataset.pipeline
    steps[:] = [step for step in steps if step.type != "RandomFlip"]
    options = {"train_cfg.val_interval": 2, "default_hooks.checkpoint.max_keep_ckpts": 1}
    options |= {"val_dataloader.dataset.limit": 3, "optim_wrapper.optimizer.lr": 0.03}
    train(tiny_config, data, cfg_options=options)
    whole, config = tmp_path / "run", next((tmp_path / "run").glob("*.py"))
    assert names(whole) == ["best_size_error_iter_4.pth", "iter_4.pth"]

    script = Path(__file__).with_name("killed_runs.py")
    done = subprocess.run(
        [sys.executable, script, config, tmp_path / "killed"], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    # Every run resumes in another place than it began.
    moved = (tmp_path / "killed").rename(tmp_path / "moved")
    assert [path.stat().st_size for path in moved.glob("0/.*.pth")] == [1000]
    runs = [moved / str(number) for number in range(len(names(moved, "*")))]
    # The first kill comes before any checkpoint is whole; every later one leaves one.
    assert [run.name for run in runs if not names(run, "iter_*")] == ["1"]
    assert any(len(names(run, "iter_*")) == 2 for run in runs)
    assert any(len(names(run, "best_*")) == 2 for run in runs)
    for number, run in enumerate(runs):
        latest = names(run, "iter_*")[-1:]
        if number % 2:
            runner = train(config, work_dir=run, resume=True)
        else:
            cfg = Config.fromfile(config)
            cfg.work_dir, cfg.resume = str(run), True
            runner = Runner.from_cfg(cfg)
            runner.train()
        assert bool(runner._load_from) == bool(latest)
        for name in names(whole):
            torch.testing.assert_close(weights(run / name), weights(whole / name))
        assert not names(run, ".*.pth")


@pytest.mark.skipif(any(distributions(name="onedl-mmengine")), reason="it draws its seed later")
def test_an_unbroken_run_is_the_same_as_in_mmengines_loop(tiny_config, data, tmp_path):
    cfg = train(tiny_config, data).cfg
    cfg.work_dir, cfg.train_cfg.type = str(tmp_path / "stock"), "IterBasedTrainLoop"
    Runner.from_cfg(cfg).train()
    ours, stock = (weights(tmp_path / name / "iter_4.pth") for name in ("run", "stock"))
    torch.testing.assert_close(ours, stock, rtol=0, atol=0)


class Batches(Hook):
    seen = None

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        self.seen.append([sample.img_path for sample in data_batch["data_samples"]])


@pytest.mark.parametrize(("sampler", "workers"), [("InfiniteSampler", 1), ("DefaultSampler", 0)])
def test_a_resume_reads_only_the_batches_to_come_in_their_order(
    stock_config, data, tmp_path, monkeypatch, sampler, workers
):
    log, read_image = tmp_path / "read.txt", transforms.read_image

    def logged(path, **options):
        with log.open("a") as file:  # A file, since a worker is another process.
            print(path, file=file)
        return read_image(path, **options)

    monkeypatch.setattr(transforms, "read_image", logged)
    monkeypatch.setattr(Batches, "seen", seen := [])
    monkeypatch.setattr(
        Runner, "register_custom_hooks", lambda run, _: run.register_hook(Batches())
    )
    stock_config.update(val_dataloader=None, val_cfg=None, val_evaluator=None)
    stock_config.train_dataloader.update(sampler=dict(type=sampler), num_workers=workers)
    stock_config.train_cfg.max_iters = 7
    stock_config.default_hooks.checkpoint.update(interval=4, save_last=False)
    train(stock_config, data)
    assert seen[:3] != seen[3:6]
    log.unlink()
    train(stock_config, data, resume=True)
    assert seen[7:] == seen[4:7]
    assert log.read_text().splitlines() == [path for batch in seen[7:] for path in batch]


def test_a_resumed_copy_leaves_the_original_alone(stock_config, data, tmp_path):
    stock_config.randomness = dict(seed=0)
    train(stock_config, data)
    before = names(tmp_path / "run")
    copy = shutil.copytree(tmp_path / "run", tmp_path / "copy")
    # Every later score then counts as the best.
    saved = torch.load(copy / "iter_4.pth")
    saved["message_hub"]["runtime_info"]["best_score"] = 1000
    torch.save(saved, copy / "iter_4.pth")
    runner = train(stock_config, data, work_dir=copy, resume=True)
    assert runner._load_from == str(copy / "iter_4.pth")
    assert runner.message_hub.get_info("best_score") < 1000
    assert names(tmp_path / "run") == names(copy) == before


def test_a_fine_tuning_run_resumes_from_its_own_checkpoint(stock_config, data, tmp_path):
    train(stock_config, data, work_dir=tmp_path / "first")
    options = {"load_from": str(tmp_path / "first/iter_2.pth")}
    train(stock_config, data, cfg_options=options)
    resumed = train(stock_config, data, resume=True, cfg_options=options)
    assert resumed._load_from == str(tmp_path / "run/iter_4.pth")
    chosen = {"load_from": str(tmp_path / "run/iter_2.pth")}
    assert (
        train(stock_config, data, resume=True, cfg_options=chosen)._load_from == chosen["load_from"]
    )


def test_a_resume_with_its_checkpoints_deleted_says_so(tiny_config, data, tmp_path):
    train(tiny_config, data)
    for path in (tmp_path / "run").glob("iter_*"):
        path.unlink()
    with pytest.raises(InputError, match=r"iter_4\.pth', which is gone"):
        train(tiny_config, data, resume=True)
    (tmp_path / "run/last_checkpoint").unlink()
    with pytest.raises(InputError, match="best checkpoint cannot be resumed"):
        train(tiny_config, data, resume=True)


def test_nodes_that_see_different_checkpoints_stop(tiny_config, data, monkeypatch):
    train(tiny_config, data)
    monkeypatch.setattr(checkpoint_hook, "all_gather_object", lambda own: [own, None])
    with pytest.raises(InputError, match="--work-dir that all nodes share"):
        train(tiny_config, data, resume=True)


def test_too_few_images_for_a_batch_are_refused(tiny_config, data):
    loader = dict(sampler=dict(type="DefaultSampler"), batch_size=13, drop_last=True)
    tiny_config.train_dataloader.update(loader)
    with pytest.raises(InputError, match="12 training images do not fill one batch"):
        train(tiny_config, data)


def test_an_interrupted_start_keeps_the_saved_config(tiny_config, data, tmp_path, monkeypatch):
    runner = train(tiny_config, data)
    saved = next((tmp_path / "run").glob("*.py"))
    before = saved.read_text()
    monkeypatch.setattr(Config, "pretty_text", property(lambda _: sys.exit()))
    with pytest.raises(SystemExit):
        runner.dump_config()
    assert saved.read_text() == before


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_need_no_swap(name):
    plain, loaded = Config.fromfile(shipped_configs()[name]), load_config(name)
    assert plain.train_cfg.type == loaded.train_cfg.type == "ResumableTrainLoop"
    assert plain.default_hooks.checkpoint.type == "AtomicCheckpointHook"
