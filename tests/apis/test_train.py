import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.runner import Runner
from PIL import Image

import mmseg_volumetric as volumetric
from mmseg_volumetric import Data, InputError, ReadOptions, train
from mmseg_volumetric.apis.configs import load_config, shipped_configs
from mmseg_volumetric.cli import main
from mmseg_volumetric.engine import checks


@pytest.fixture
def data(scenes):
    return Data(scenes / "images", scenes / "sizes.csv")


def saved_config(run):
    return str(next(Path(run).glob("*.py")))


def test_sizes_alone_teach_a_segmentation(tiny_config, scenes, data, tmp_path, capsys):
    held_back = (scenes / "masks").rename(tmp_path / "held_back")
    tiny_config.dump(tmp_path / "tiny.py")
    paths = ["--images", str(data.images), "--sizes", str(data.sizes)]
    options = ["--cfg-options", "train_cfg.max_iters=100", "default_hooks.checkpoint.interval=100"]
    assert main(["train", str(tmp_path / "tiny.py"), *paths, "--amp", *options]) == 0
    assert "Predicted shares in this batch: sky" in capsys.readouterr().out

    run = tmp_path / "run"
    before = Path(saved_config(run)).read_text()
    metrics = volumetric.test(
        saved_config(run),
        run / "best_size_error_iter_100.pth",
        Data(data.images, data.sizes, held_back),
        out=tmp_path / "masks",
        show_dir=tmp_path / "pictures",
    )
    assert metrics["mIoU"] > 85 and metrics["size_error"] < 15
    written = Image.open(tmp_path / "masks/03.png")
    assert (written.size, written.mode) == ((40, 32), "P")
    assert len(list((tmp_path / "pictures").rglob("*.png"))) == 12
    assert Path(saved_config(run)).read_text() == before
    with pytest.raises(InputError, match="holds PNG files already"):
        volumetric.test(saved_config(run), run / "iter_100.pth", out=held_back)

    tiny_config.tta_pipeline = load_config("deeplabv3_qvl_voc").tta_pipeline
    for resize, side in zip(tiny_config.tta_pipeline[1].transforms[0], (32, 40, 48), strict=True):
        resize.scale = (side, side)
    scored = Data(data.images, data.sizes, held_back)
    averaged = volumetric.test(tiny_config, run / "iter_100.pth", scored, tta=True)
    assert averaged["mIoU"] > 80 and averaged["size_error"] != metrics["size_error"]


def test_written_masks_keep_images_of_one_name_apart(tiny_config, data, tmp_path):
    (data.images / "north").mkdir()
    (data.images / "02.png").rename(data.images / "north/01.png")
    data.sizes.write_text(data.sizes.read_text().replace("02.png", "north/01.png"))
    train(tiny_config, data)
    volumetric.test(tiny_config, tmp_path / "run/iter_4.pth", data, out=tmp_path / "out")
    assert (tmp_path / "out/01.png").exists() and (tmp_path / "out/north/01.png").exists()


def test_a_resumed_run_ends_like_an_unbroken_one(tiny_config, data, tmp_path):
    steps = tiny_config.train_dataloader.dataset.pipeline
    steps[:] = [step for step in steps if step.type != "RandomFlip"]
    whole = train(tiny_config, data)
    (tmp_path / "run/iter_4.pth").unlink()
    (tmp_path / "run/last_checkpoint").write_text(str(tmp_path / "run/iter_2.pth"))
    resumed = train(tiny_config, data, resume=True)
    assert (tmp_path / "run/iter_4.pth").exists()
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict())


def test_a_run_is_replaced_only_on_request_and_after_the_checks(tiny_config, data, tmp_path):
    train(tiny_config, data)
    with pytest.raises(InputError, match="holds an earlier run"):
        train(tiny_config, data)
    with pytest.raises(InputError, match="BatchNorm"):
        train(tiny_config, data, overwrite=True, cfg_options={"train_dataloader.batch_size": 1})
    assert (tmp_path / "run/iter_4.pth").exists()
    train(tiny_config, data, overwrite=True, cfg_options={"train_cfg.max_iters": 2})
    assert not list((tmp_path / "run").glob("*iter_4.pth"))


def test_a_checkpoint_refuses_reordered_classes(tiny_config, data, tmp_path):
    train(tiny_config, data)
    swapped = Data(data.images, data.sizes, table_options=ReadOptions(classes=["grass", "sky"]))
    with pytest.raises(InputError, match="checkpoint has the classes sky, grass"):
        train(tiny_config, swapped, resume=True)
    with pytest.raises(InputError, match="checkpoint has the classes sky, grass"):
        volumetric.test(tiny_config, tmp_path / "run/iter_4.pth", swapped)


def test_table_columns_cannot_permute_validation_masks(tiny_config, scenes, data):
    rows = "".join(f"{number:02},80%,20%\n" for number in range(1, 13))
    data.sizes.write_text(f"image,grass,sky\n{rows}")
    for path in (scenes / "masks").iterdir():
        shutil.copy(scenes / "masks/03.png", path.with_suffix(".new"))
        path.with_suffix(".new").replace(path)
    with pytest.raises(InputError, match="order of the mask indices"):
        train(tiny_config, data, Data(masks=scenes / "masks"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"model.decode_head.num_classes": 2},
            r"auxiliary_head has num_classes=3, but the data has 2 classes",
        ),
        (
            {"train_dataloader.sampler.type": "DefaultSampler", "train_dataloader.batch_size": 11},
            "drop_last=True",
        ),
        ({"model.size_losses": []}, "learns from masks only"),
        ({"val_evaluator": [dict(type="IoUMetric")]}, "IoUMetric needs masks"),
        ({"model.size_losses.7.loss_weight": 1}, "do not fit the config"),
    ],
)
def test_a_bad_setup_stops_before_training(tiny_config, data, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(tiny_config, data, cfg_options=options)
    assert not list(tmp_path.rglob("*.pth"))


def test_a_stem_that_the_weights_lack_is_refused():
    from mmseg.registry import MODELS

    backbone = load_config("fcn_r18_qvl_voc").model.backbone
    with torch.device("meta"):
        checks.stem(MODELS.build(backbone))
        with pytest.raises(InputError, match="deep stem of ResNetV1c"):
            checks.stem(MODELS.build(dict(backbone, type="ResNetV1c")))


def test_missing_inputs_get_one_message(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["train", "deeplabv3_qvl_voc"]) == 2
    assert "VOC2012/JPEGImages does not exist" in capsys.readouterr().err
    assert main(["train", "deeplab"]) == 2
    assert "deeplabv3_qvl_voc" in capsys.readouterr().err
    assert main(["test", "deeplabv3_qvl_voc", "none.pth"]) == 2
    assert "Cannot load the checkpoint none.pth" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_saved_config_keeps_text_and_runs_under_a_plain_runner(tiny_config, scenes, tmp_path):
    classes = ["it's {{fileDirname}}", "gloss {{$HOME:x}}"]
    images = (scenes / "images").rename(scenes / "o'clock {{fileExtname}}")
    table = scenes / "sizes.csv"
    table.write_text(table.read_text().replace("sky,grass", ",".join(classes)))
    train(tiny_config, Data(images, table), Data(masks=scenes / "masks"))
    cfg = Config.fromfile(saved_config(tmp_path / "run"))
    assert cfg.val_dataloader.dataset.classes == classes
    cfg.work_dir = str(tmp_path / "plain")
    Runner.from_cfg(cfg).train()
    assert (tmp_path / "plain/best_mIoU_iter_4.pth").exists()


def test_reading_options_are_saved_with_the_run(tiny_config, scenes, data, tmp_path, capsys):
    data.sizes.write_text("image,plot,sky,grass\n01,7,2,5\n02,8,2,5\n")
    for path in (scenes / "masks").iterdir():
        Image.fromarray(np.array(Image.open(path)) * 255).save(path)
    tiny_config.dump(tmp_path / "tiny.py")
    command = ["train", tmp_path / "tiny.py", "--images", data.images, "--sizes", data.sizes]
    command += ["--val-masks", scenes / "masks", "--value-map", "255=1"]
    command += ["--classes", "sky,grass", "--scale", "daubenmire"]
    assert main(list(map(str, command))) == 0
    assert "codes of the scale daubenmire" in capsys.readouterr().out
    assert main(["test", saved_config(tmp_path / "run"), str(tmp_path / "run/iter_4.pth")]) == 0
    assert "mIoU" in capsys.readouterr().out.splitlines()[-1]


def test_validation_scales_deep_images_as_training_did(tiny_config, scenes, data, tmp_path):
    for number, path in enumerate(sorted(data.images.iterdir())):
        Image.fromarray(np.full((32, 40), 1000 + 100 * number, np.uint16)).save(path)
    (scenes / "val.txt").write_text("02\n03\n")
    runner = train(tiny_config, data, Data(sizes=data.sizes, ids=scenes / "val.txt"))
    assert runner.val_dataloader.dataset[0]["inputs"].max() == round(255 / 11)


@pytest.mark.parametrize("name", shipped_configs())
def test_every_shipped_config_builds(name):
    from mmseg.registry import MODELS

    cfg = load_config(name)
    # The transformers do not build without real tensors, and their own tests run them.
    backbone = cfg.model.backbone.get("backbone", cfg.model.backbone)
    if backbone.type not in ("MixVisionTransformer", "DINOv2"):
        with torch.device("meta"):
            MODELS.build(cfg.model)
    reads_masks = bool(cfg.train_dataloader.dataset.get("masks"))
    assert reads_masks == ("_masks_" in name)
