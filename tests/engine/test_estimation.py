import shutil
import socket
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from mmengine.hooks import Hook
from mmseg.registry import HOOKS

from mmseg_volumetric import Data, InputError, train
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.size_estimates import SizeEstimates
from mmseg_volumetric.sizes import SCALES
from mmseg_volumetric.sizes.cells import parse_cell

NAN = torch.nan
# Run by every rank: notes the target that each image reaches the model with, at each iteration.
WATCHER = """
import torch
from mmengine.hooks import Hook
from mmseg.registry import HOOKS

@HOOKS.register_module(force=True)
class Watcher(Hook):
    priority, seen = "LOWEST", {}

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        hook = next(hook for hook in runner.hooks if hasattr(hook, "estimates"))
        for sample in data_batch["data_samples"]:
            wanted = hook.labels.target[hook.rows[sample.img_path]].float()
            assert torch.equal(sample.gt_sizes.target, wanted)
        self.seen[runner.iter] = hook.labels.target
        torch.save(self.seen, f"{runner.work_dir}/seen_{runner.rank}.pt")
"""


def estimates(*cells, background=True):
    fields = torch.tensor([[parse_cell(cell) for cell in cells]], dtype=torch.double).unbind(2)
    labels = SizeLabels(*fields[:3], fields[3].bool())
    return SizeEstimates(labels, (torch.arange(len(cells)) == 0) & background)


def assert_row(got, wanted):
    assert got[0].tolist() == pytest.approx(wanted, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    ("cells", "background", "targets"),
    [
        ("yes yes 0 yes", True, [0.5, 0.25, 0, 0.25]),
        ("? yes 0 0", True, [0.5, 0.5, 0, 0]),
        ("yes yes 20% 0", True, [0.4, 0.4, 0.2, 0]),
        ("yes yes yes yes", False, [0.25] * 4),
        ("yes yes ? ?", True, [NAN, 0.5, NAN, NAN]),
        ("yes ? ? 0", True, [NAN, NAN, NAN, 0]),
    ],
)
def test_first_sizes(cells, background, targets):
    assert_row(estimates(*cells.split(), background=background).as_labels(()).target, targets)


def test_an_estimate_on_an_edge_is_in_the_bucket_below():
    labels = estimates(*["yes"] * 6, "0").as_labels(SCALES["tenths"].edges)
    assert_row(labels.lower, [0.4, *[0] * 6])
    assert_row(labels.upper, [0.5, *[0.1] * 5, 0])


@settings(deadline=None, derandomize=True)
@given(st.floats(0, 1), st.floats(0, 1))
def test_an_update_blends_in_the_floored_prediction(share, momentum):
    sizes = estimates("yes", "yes", "0")
    sizes.update(torch.tensor([[1 - share, share, 0]]), momentum)
    wanted = [momentum * 0.5 + (1 - momentum) * max(x, 0.01) for x in (1 - share, share)]
    labels = sizes.as_labels(SCALES["tenths"].edges)
    assert_row(labels.target, [*wanted, 0])
    assert ((labels.lower <= labels.target) & (labels.target <= labels.upper)).all()


@HOOKS.register_module()
class NoteSizes(Hook):
    priority = "LOWEST"

    def before_train(self, runner):
        runner.sizes = {}

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        for sample in data_batch["data_samples"]:
            sizes = sample.gt_sizes
            runner.sizes[sample.img_path[-6:-4]] = [sizes.lower, sizes.target, sizes.upper]


@pytest.fixture
def config(tiny_config):
    steps = tiny_config.train_dataloader.dataset.pipeline
    steps[:] = [step for step in steps if step.type != "RandomFlip"]
    tiny_config.custom_hooks.append(dict(type="SizeEstimationHook", interval=1))
    tiny_config.val_dataloader.dataset.limit = 1
    return tiny_config


@pytest.fixture
def tags(scenes):
    rows = [f"{number:02}.png,yes,yes" for number in range(1, 13)]
    (scenes / "tags.csv").write_text("\n".join(["image,sky,grass", *rows]))
    return Data(scenes / "images", scenes / "tags.csv")


def saved(folder, step):
    return torch.load(folder / f"iter_{step}.pth")["size_estimates"]["shares"]


@pytest.mark.parametrize(
    ("loss", "bounds"),
    [
        ("QuadraticVolumeLoss", [0.5, 0.5, 0.5]),
        ("SizeDivergenceLoss", [0.5, 0.5, 0.5]),
        ("OutsideQuadraticVolumeLoss", [0.4, 0.5, 0.5]),
    ],
)
def test_only_tagged_images_without_masks_get_estimates(config, tags, scenes, loss, bounds):
    text = tags.sizes.read_text().replace("01.png,yes,yes", "01.png,10%,90%")
    tags.sizes.write_text(text.replace("04.png,yes,yes", "04.png,0,yes"))
    for mask in (scenes / "masks").glob("*"):
        if mask.stem != "02":
            mask.unlink()
    config.model.size_losses = [dict(type=loss)]
    config.custom_hooks[-1]["momentum"] = 1
    config.custom_hooks.append(dict(type="NoteSizes"))
    sizes = train(config, Data(tags.images, tags.sizes, scenes / "masks")).sizes
    for image, sky in {"01": [0.1] * 3, "02": [0, NAN, 1], "03": bounds, "04": [0] * 3}.items():
        assert [field[0].item() for field in sizes[image]] == pytest.approx(sky, nan_ok=True)


def test_an_update_counts_the_models_pixels_after_the_warmup(config, tags, tmp_path):
    config.custom_hooks[-1].update(momentum=0, warmup=0.5)
    config.optim_wrapper.optimizer.lr = 0
    config.model.backbone.norm_eval = True
    config.model.decode_head.norm_cfg = None
    bias = dict(type="Constant", val=0, bias=0, override=dict(name="conv_seg"))
    config.model.decode_head.init_cfg = bias  # All logits tie, so the first class wins.
    train(config, tags)
    assert_row(saved(tmp_path / "run", 2), [0.5, 0.5])
    assert_row(saved(tmp_path / "run", 4), [1, 0.01])


def test_estimates_survive_a_resume(config, tags, tmp_path):
    train(config, tags)
    whole, cut = tmp_path / "run", shutil.copytree(tmp_path / "run", tmp_path / "cut")
    (cut / "iter_4.pth").unlink()
    (cut / "last_checkpoint").unlink()
    other = shutil.copytree(cut, tmp_path / "other")
    train(config, tags, work_dir=cut, resume=True)
    assert torch.equal(saved(cut, 4), saved(whole, 4))
    assert not torch.equal(saved(whole, 2), saved(whole, 4))
    tags.sizes.write_text(tags.sizes.read_text().replace("01.png,yes,yes", "01.png,10%,90%"))
    with pytest.raises(InputError, match="other images"):
        train(config, tags, work_dir=other, resume=True)


def test_ranks_and_workers_agree(config, tags, tmp_path, monkeypatch):
    (tmp_path / "watcher.py").write_text(WATCHER)
    config.custom_imports.imports.append("watcher")
    config.custom_hooks.append(dict(type="Watcher"))
    config.train_dataloader.update(num_workers=1, batch_size=2)
    config.dump(tmp_path / "tiny.py")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
    variables = dict(MASTER_ADDR="127.0.0.1", MASTER_PORT=port, WORLD_SIZE="2", LOCAL_RANK="0")
    variables |= dict(GLOO_SOCKET_IFNAME=socket.if_indextoname(1), CUDA_VISIBLE_DEVICES="")
    for name, value in (variables | dict(OMP_NUM_THREADS="1")).items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, "-m", "mmseg_volumetric", "train", "tiny.py", "--launcher=pytorch"]
    command += ["--images", tags.images, "--sizes", tags.sizes]
    jobs = []
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        jobs.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL))
    try:
        assert [job.wait(300) for job in jobs] == [0, 0]
    finally:
        for job in jobs:
            job.kill()
    first, second = (torch.load(tmp_path / f"run/seen_{rank}.pt") for rank in "01")
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    # A row that no rank had predicted would have stayed at a half.
    assert (first[0] == 0.5).all() and (first[3] != 0.5).all()


def test_what_would_falsify_or_stop_the_estimates_is_refused(config, tags):
    with pytest.raises(InputError, match="from 0 to 1"):
        HOOKS.build(dict(type="SizeEstimationHook", momentum=50))
    unvalidated = dict.fromkeys(("val_dataloader", "val_cfg", "val_evaluator"))
    with pytest.raises(InputError, match="Give the hook a `pipeline`"):
        train(config, tags, cfg_options=unvalidated)
    config.train_dataloader.dataset.pipeline.insert(-1, dict(type="RandomCrop", crop_size=16))
    with pytest.raises(InputError, match="Remove the crop"):
        train(config, tags)
