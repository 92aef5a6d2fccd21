import subprocess
import sys
from pathlib import Path
from urllib.error import URLError

import pytest
import torch
from mmengine import Config
from mmengine.runner import Runner

import mmseg_volumetric as volumetric
from mmseg_volumetric import Data, InputError, convert, train
from mmseg_volumetric.apis.configs import configs_root
from mmseg_volumetric.apis.conversion import stock_configs
from mmseg_volumetric.cli import main

PSPNET = "pspnet/pspnet_r18b-d8_4xb2-80k_cityscapes-512x1024"
CHILDREN = sorted((configs_root() / "stock").glob("*.py"))
# Two steps, in the main process.
BRIEF = {"train_cfg.max_iters": 2, "train_dataloader.batch_size": 2} | {
    f"{split}_dataloader.{key}": value
    for split in ("train", "val", "test")
    for key, value in dict(num_workers=0, persistent_workers=False).items()
}

pytestmark = pytest.mark.usefixtures("tiny_config")  # for its faster runner


@pytest.fixture
def data(scenes):
    return Data(scenes / "images", scenes / "sizes.csv")


@pytest.fixture
def narrow(tmp_path) -> Path:
    """A stock PSPNet config, changed only in width, weights and length."""
    cfg = Config.fromfile(stock_configs()[PSPNET])
    cfg.merge_from_dict(BRIEF)
    cfg.model.pretrained = None
    cfg.model.backbone.update(stem_channels=4, base_channels=4)
    cfg.model.decode_head.update(in_channels=32, channels=8)
    cfg.model.auxiliary_head.update(in_channels=16, channels=8)
    cfg.dump(tmp_path / "narrow.py")
    return tmp_path / "narrow.py"


def names(loader):
    return [step.type for step in loader.dataset.pipeline]


PREDICT_WITHOUT_THE_PLUGIN = """
import sys
from importlib.util import find_spec
from unittest.mock import MagicMock

sys.modules["mmseg_volumetric"] = None
if not find_spec("mmcv._ext"):
    sys.modules["mmcv.ops"] = MagicMock()
import mmcv
mmcv.__version__ = min(mmcv.__version__, "2.1.0")  # MMSeg refuses 2.2.0 by its number alone.
import torch
from mmengine import Config
from mmseg.registry import MODELS
from mmseg.utils import register_all_modules

register_all_modules()
config, checkpoint, images, out = sys.argv[1:]
cfg = Config.fromfile(config).model
cfg.decode_head.num_classes = cfg.auxiliary_head.num_classes = 2
model = MODELS.build(cfg).eval()
model.load_state_dict(torch.load(checkpoint, weights_only=False)["state_dict"], strict=True)
torch.save(model(torch.load(images), mode="predict")[0].seg_logits.data, out)
"""


def test_a_stock_config_trains_and_its_checkpoint_needs_no_plugin(narrow, data, tmp_path, capsys):
    run, masks = tmp_path / "run", (data.images.parent / "masks").rename(tmp_path / "held_back")
    command = ["train", narrow, "--images", data.images, "--sizes", data.sizes, "--work-dir", run]
    command += ["--classes", "sky,grass", "--input-size", 48, 64]
    assert main(list(map(str, command))) == 0
    said = capsys.readouterr().out.partition("Changes to the config")[2]
    assert "became VolumetricEncoderDecoder" in said and "num_classes=19 became 2" in said
    assert "in place of RandomResize, RandomCrop" in said

    saved, checkpoint = run / "narrow.py", run / "iter_2.pth"
    assert "mIoU" in volumetric.test(saved, checkpoint, Data(data.images, masks=masks), tta=True)

    from mmseg.apis import inference_model, init_model

    ours = init_model(saved, str(checkpoint), "cpu")
    assert inference_model(ours, str(data.images / "01.png")).pred_sem_seg.shape == (32, 40)
    images = torch.randn(1, 3, 48, 64)
    torch.save(images, tmp_path / "images.pt")
    files = [narrow, checkpoint, tmp_path / "images.pt", tmp_path / "logits.pt"]
    subprocess.run([sys.executable, "-c", PREDICT_WITHOUT_THE_PLUGIN, *files], check=True)
    expected = ours(images, mode="predict")[0].seg_logits.data
    torch.testing.assert_close(torch.load(files[-1]), expected)


def test_a_converted_config_runs_under_a_plain_runner(narrow, data, tmp_path):
    convert(narrow, data, input_size=(32, 48)).dump(tmp_path / "converted.py")
    cfg = Config.fromfile(tmp_path / "converted.py")
    cfg.work_dir = str(tmp_path / "run")
    runner = Runner.from_cfg(cfg)
    runner.train()
    assert runner.message_hub.get_scalar("train/decode.loss_size").current() > 0


def test_conversion_takes_the_recipe_and_one_working_scale(data):
    stock = Config.fromfile(stock_configs()["pspnet/pspnet_r50b-d8_4xb2-80k_cityscapes-769x769"])
    cfg = convert(stock, data)
    assert stock.model.type == "EncoderDecoder"
    recipe = Config.fromfile(configs_root() / "_base_/losses/recipe.py")
    assert cfg.model.size_losses == recipe.model.size_losses
    assert names(cfg.train_dataloader)[:3] == ["ReadImage", "ReadMask", "ResizeToFit"]
    assert names(cfg.val_dataloader) == ["ReadImage", "ResizeToFit", "ReadMask", "PackSizeInputs"]
    sizes = cfg.train_pipeline[2].size, cfg.test_pipeline[1].size, cfg.model.data_preprocessor.size
    assert set(sizes) == {(769, 769)} and cfg.model.test_cfg == dict(mode="whole")
    assert cfg.model.pretrained == "hf://timm/resnet50.tv_in1k"
    assert convert(cfg, data).to_dict() == cfg.to_dict()


def test_sgd_gives_way_and_only_pretrained_weights_are_spared(data):
    def backbone_rate(options):
        wrapper = convert(PSPNET, data, cfg_options=options).optim_wrapper
        assert wrapper.optimizer.keys() == {"type", "lr", "weight_decay"}
        return wrapper.optimizer.lr * wrapper.paramwise_cfg.custom_keys.backbone.lr_mult

    assert backbone_rate({"model.pretrained": None}) == pytest.approx(10 * backbone_rate({}))
    adam = "segformer/segformer_mit-b0_8xb2-160k_ade20k-512x512"
    assert convert(adam, data).optim_wrapper == Config.fromfile(stock_configs()[adam]).optim_wrapper


def test_wrapped_data_sets_padding_and_patches_convert(data):
    voc = convert("pspnet/pspnet_r50-d8_4xb4-20k_voc12aug-512x512", data)
    assert "Pad" not in names(voc.train_dataloader)
    retina = convert("unet/unet-s5-d16_fcn_4xb4-40k_drive-64x64", data)
    assert retina.model.data_preprocessor.size == (512, 512)


def test_class_counts_reach_every_class_head_and_drop_old_weights(data):
    data.sizes.write_text("image,sky,grass,road\n01,10%,20%,rest\n")
    stdc = convert("stdc/stdc1_4xb12-80k_cityscapes-512x1024", data).model
    assert [head.num_classes for head in stdc.auxiliary_head] == [3, 3, 2]
    pidnet = convert("pidnet/pidnet-s_2xb6-120k_1024x1024-cityscapes", data).model
    assert not any(loss.get("class_weight") for loss in pidnet.decode_head.loss_decode)


def test_a_binary_head_stays_binary_and_trains(narrow, data, tmp_path):
    cfg = Config.fromfile(narrow)
    cfg.model.decode_head.update(num_classes=1, threshold=0.5)
    runner = train(cfg, data, input_size=(32, 48), work_dir=tmp_path / "run")
    assert runner.model.decode_head.conv_seg.out_channels == 1


def test_a_kept_crop_trains_without_masks(narrow, data, tmp_path):
    cfg = Config.fromfile(narrow)
    steps = cfg.train_dataloader.dataset.pipeline
    steps[2].scale = cfg.val_dataloader.dataset.pipeline[1].scale = (80, 64)
    steps[3].crop_size = cfg.model.data_preprocessor.size = (24, 24)
    runner = train(cfg, data, keep_crop=True, work_dir=tmp_path / "run")
    assert "RandomCrop" in names(runner.cfg.train_dataloader)
    sizes = runner.train_dataloader.dataset[5]["data_samples"].gt_sizes
    assert sizes.lower[0] < 0.375 < sizes.upper[0]


def test_nested_crops_go_and_unknown_transforms_are_refused_by_name(narrow, data):
    cfg = Config.fromfile(narrow)
    steps = cfg.train_dataloader.dataset.pipeline
    steps[3] = dict(type="RandomApply", transforms=steps[3])
    assert "RandomCrop" not in str(convert(cfg, data).train_dataloader)
    steps.insert(4, dict(type="RandomCutOut", prob=1, n_holes=1, cutout_shape=(4, 4)))
    with pytest.raises(InputError, match="RandomCutOut may change the class sizes"):
        convert(cfg, data)


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("vpd/vpd_sd_4xb8-25k_nyu-480x480", {}, "predicts depth"),
        ("swin/swin-tiny-patch4-window7_upernet_1xb8-20k_levir-256x256", {}, "6 channels"),
        (PSPNET, dict(input_size=(64, 64), keep_crop=True), "not both"),
        (PSPNET, dict(input_size=(64, 0)), "32 or more"),
        ("fcn_r18_qvl_folder", dict(keep_crop=True), "edit the pipeline"),
    ],
)
def test_what_cannot_convert_gets_its_reason(config, options, message, data):
    with pytest.raises(InputError, match=message):
        convert(config, data, **options)


def test_a_missing_package_is_named(narrow, data):
    narrow.write_text(narrow.read_text() + "\ncustom_imports = dict(imports=['no_such_zoo'])\n")
    with pytest.raises(InputError, match="No module named 'no_such_zoo'"):
        convert(narrow, data)


def test_weights_that_do_not_download_name_the_cure(narrow, data, tmp_path, monkeypatch):
    def offline(*args, **kwargs):
        raise URLError("no route")

    monkeypatch.setattr("mmengine.runner.checkpoint.load_url", offline)
    options = {"model.pretrained": "open-mmlab://resnet18_v1c"}
    with pytest.raises(InputError, match=r"no route.*model\.pretrained=None"):
        train(narrow, data, work_dir=tmp_path / "run", cfg_options=options)


@pytest.mark.parametrize("path", CHILDREN, ids=lambda path: path.stem)
def test_a_child_config_is_short_and_learns_from_sizes(path, data):
    from mmseg.registry import DATASETS, MODELS

    assert len(path.read_text().splitlines()) < 10
    cfg = convert(path, data)
    assert (
        cfg.optim_wrapper.optimizer.type == "AdamW"
        and "momentum" not in cfg.optim_wrapper.optimizer
    )
    for step in cfg.train_dataloader.dataset.pipeline:
        if step.type == "ResizeToFit":
            step.size = cfg.model.data_preprocessor.size = (32, 32)
    dataset, model = DATASETS.build(cfg.train_dataloader.dataset), MODELS.build(cfg.model)
    batch = {key: [dataset[index][key] for index in (0, 1)] for key in dataset[0]}
    with torch.no_grad():
        assert model.loss(**model.data_preprocessor(batch, True))["decode.loss_size"] > 0


RUN_A_CHILD = """
import sys
from mmengine import Config
from mmengine.runner import Runner

cfg = Config.fromfile(sys.argv[1])
cfg.merge_from_dict(eval(sys.argv[2]))
Runner.from_cfg(cfg).train()
"""


def test_a_child_config_runs_under_a_plain_runner_in_a_new_process(scenes, tmp_path):
    options = BRIEF | {"work_dir": str(tmp_path / "run"), "model.backbone.init_cfg": None}
    options |= {
        "model.decode_head.num_classes": 2,
        "train_dataloader.dataset.pipeline.2.size": (32, 32),
    }
    options |= {
        "val_dataloader.dataset.pipeline.1.size": (32, 32),
        "val_dataloader.dataset.masks": "masks",
    }
    for key in ("size", "test_cfg.size"):
        options[f"model.data_preprocessor.{key}"] = (32, 32)
    for split in ("train", "val"):
        options[f"{split}_dataloader.dataset.data_root"] = str(scenes)
        options[f"{split}_dataloader.dataset.images"] = "images"
    child = configs_root() / "stock/segformer_b0_sizes.py"
    command = [sys.executable, "-c", RUN_A_CHILD, child, repr(options)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "mIoU" in done.stdout.splitlines()[-1]
