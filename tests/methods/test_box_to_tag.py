import json

import numpy as np
import pytest
import torch
from mmseg.registry import DATASETS
from PIL import Image

from mmseg_volumetric import Data, InputError, ReadOptions, train
from mmseg_volumetric.apis.configs import load_config
from mmseg_volumetric.cli import main
from mmseg_volumetric.images import VOID, read_mask
from mmseg_volumetric.methods.box_to_tag.crops import CropEncoder
from mmseg_volumetric.methods.box_to_tag.net_stages import BoxMasksStage
from mmseg_volumetric.methods.stages import read_results

CLASSES = ["background", "apple", "plum"]
COLOURS = np.array([[40, 160, 30], [230, 40, 30], [60, 30, 220]], np.uint8)
XML = "<annotation><size><width>40</width><height>32</height></size>{}</annotation>"
OBJECT = (
    "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    "</bndbox></object>"
)


@pytest.fixture
def fruit(tmp_path):
    """Six images with one disc each, and a seventh with none. The first four have masks."""
    root = tmp_path / "fruit"
    for folder in ("images", "masks", "xml"):
        (root / folder).mkdir(parents=True)
    coco = dict(images=[], annotations=[])
    coco["categories"] = [dict(id=label, name=CLASSES[label]) for label in (1, 2)]
    y, x = np.mgrid[:32, :40] + 0.5
    for number in range(7):
        label, left, objects = (number < 6) * (1 + number % 2), 4 + 2 * number, ""
        mask = np.uint8(label) * (np.hypot(x - left - 10, y - 16) < 10)
        Image.fromarray(COLOURS[mask]).save(root / f"images/{number}.png")
        if number < 4:
            Image.fromarray(mask).save(root / f"masks/{number}.png")
        # The COCO file was drawn on images of twice the size.
        coco["images"].append(dict(id=number, file_name=f"{number}.png", width=80, height=64))
        if label:
            objects = OBJECT.format(CLASSES[label], left + 1, 7, left + 20, 26)
            box = dict(id=number, image_id=number, category_id=label, bbox=[2 * left, 12, 40, 40])
            coco["annotations"].append(box)
        (root / f"xml/{number}.xml").write_text(XML.format(objects))
    (root / "coco.json").write_text(json.dumps(coco))
    return root


@pytest.fixture
def config(tiny_config):
    """The shipped small config and its stages, on raw colours and with a tiny segmenter."""
    cfg = load_config("box_to_tag_back_void_small_voc")
    cfg.model, cfg.work_dir = dict(tiny_config.model, size_losses=[]), tiny_config.work_dir
    cfg.train_cfg.max_iters, cfg.train_dataloader.batch_size = 2, 2
    for loader in (cfg.train_dataloader, cfg.val_dataloader, cfg.test_dataloader):
        next(step for step in loader.dataset.pipeline if step.type == "Resize").scale = (40, 32)
    crops, nets, *later = cfg.stages
    crops.encoder = dict(type="ImageOnly")
    crops.update(layout=dict(size=24, margin=2, grid=24), flip=True)
    nets.update(steps=40, batch_size=2, optimizer=dict(type="Adam", lr=0.1), min_side=8)
    for stage in later:
        stage.get("options", {}).pop("train_cfg", None)
    return cfg


def box_dataset(fruit, boxes="xml", **options):
    return DATASETS.build(
        dict(type="BoxDataset", data_root=fruit, images="images", boxes=boxes, **options)
    )


def test_the_whole_method_runs_and_resumes(config, fruit, tmp_path, monkeypatch):
    data = Data(fruit / "images", masks=fruit / "masks", boxes=fruit / "xml")
    run, validation = tmp_path / "run", Data(masks=fruit / "masks")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(BoxMasksStage, "labeller", lambda *_: 1 / 0)
        train(config, data, validation)
    monkeypatch.delattr(CropEncoder, "__call__")
    train(config, data, validation, resume=True)

    results = read_results(run)
    assert results["crops"] == {"boxes": 6} and results["nets_score"]["boxes"] == 4
    assert results["nets_score"]["F_beta"] > 95  # Filled boxes score 83.
    assert results["void_score"]["mIoU"] > 95 and results["void_score"]["void"] == 0
    assert results["back_void_score"]["void"] == pytest.approx(100 * 84 / 1280, abs=1)
    assert all("mIoU" in results[name] for name in ("void", "fine_tune", "back_void_then_crf"))
    masks = [read_mask(run / f"back_void_masks/masks/{number}.png", 3) for number in (5, 6)]
    assert masks[0][[16, 6, 5], [24, 14, 14]].tolist() == [2, VOID, 0] and not masks[1].any()
    assert (run / "fine_tune/images.txt").read_text().split() == [f"{n}.png" for n in range(4)]
    first, tuned = (torch.load(run / name / "iter_2.pth") for name in ("void", "fine_tune"))
    counter = "backbone.bn1.num_batches_tracked"
    assert (first["state_dict"][counter], tuned["state_dict"][counter]) == (2, 4)


def test_a_coco_file_alone_trains_a_segmenter(config, fruit, tmp_path):
    del config.stages[7:]
    config.stages[1].update(
        steps=1, edge_weight=0, decoder=dict(type="BoxUNetDecoder", channels=(4,))
    )
    config.stages[0].encoder = config.model.backbone
    config.dump(tmp_path / "tiny.py")
    paths = ["--images", fruit / "images", "--boxes", fruit / "coco.json"]
    assert main(list(map(str, ["train", tmp_path / "tiny.py", *paths]))) == 0
    assert (tmp_path / "run/void_masks/classes.txt").read_text().split() == CLASSES
    trained = [tmp_path / "run/void/tiny.py", tmp_path / "run/void/iter_2.pth"]
    scored = ["--images", fruit / "images", "--masks", fruit / "masks", "--out", tmp_path / "out"]
    assert main(list(map(str, ["test", *trained, *scored]))) == 0
    assert len(list((tmp_path / "out").iterdir())) == 4
    assert read_results(tmp_path / "run")["fine_tune"] == {}


def test_both_formats_give_the_same_boxes(config, fruit):
    (fruit / "val.txt").write_text("0\n")
    voc, coco = (box_dataset(fruit, boxes, exclude="val.txt") for boxes in ("xml", "coco.json"))
    assert len(voc) == len(coco) == 6 and voc.classes == coco.classes == tuple(CLASSES)
    assert voc[0]["boxes"] == coco[0]["boxes"] == [(2, 6, 6, 26, 26, False)]
    named = box_dataset(fruit, classes=["plum", "_background_", "apple"])
    assert (named.background, named[0]["boxes"][0].label) == (1, 2)


def test_nets_draw_clean_positives_and_true_negatives(config, fruit, tmp_path):
    both = OBJECT.format("apple", 5, 7, 24, 26) + OBJECT.format("plum", 20, 7, 39, 26)
    (fruit / "xml/0.xml").write_text(XML.format(both))
    del config.stages[1:]
    train(config, Data(fruit / "images", boxes=fruit / "xml"))
    boxes = dict(type="BoxDataset", images=fruit / "images", boxes=fruit / "xml")
    options = dict(boxes=boxes, crops=tmp_path / "run/crops", layout=config.stages[0].layout)
    crops = DATASETS.build(dict(type="BoxCropDataset", min_side=8, min_clean=3, **options))
    # Two clean apples are too few, so the third joins them. Three plums of four are clean.
    assert list(map(len, crops.positives)) == [3, 3]
    assert {tuple(crops[index]["absent"].tolist()) for index in range(30)} == {
        (False, True),
        (True, False),
        (False, False),
    }
    (fruit / "xml/0.xml").write_text(XML.format(OBJECT.format("apple", 5, 7, 24, 26)))
    with pytest.raises(InputError, match="boxes have changed"):
        DATASETS.build(dict(type="BoxCropDataset", min_side=8, min_clean=3, **options))[0]


def test_bad_input_stops_the_run_before_any_stage(config, tiny_config, fruit, tmp_path):
    def refused(message, cfg=config, options=None, **data):
        data = dict(images=fruit / "images", boxes=fruit / "xml") | data
        with pytest.raises(InputError, match=message):
            train(cfg, Data(**data), cfg_options=options)
        assert not (tmp_path / "run").exists()

    refused("pass --boxes too", boxes=None)
    refused("need a config that trains from boxes", tiny_config)
    refused("reads no size table", sizes=fruit / "sizes.csv")
    refused("'plum' is not a known class", table_options=ReadOptions(classes=["apple"]))
    refused("rule must be", options={"stages.3.rule": "void"})
    refused("needs an earlier BoxNetsStage named net", options={"stages.3.nets": "net"})
    weights = {"model.backbone.init_cfg": dict(type="Pretrained", checkpoint=f"hf://{fruit}")}
    refused("Cannot get model.safetensors", options=weights)
    Image.new("L", (4, 4)).save(fruit / "masks/0.png")
    refused(r"0\.png is 4x4", masks=fruit / "masks")
    (fruit / "xml/3.xml").write_text(XML.format(OBJECT.format("plum", 30, 7, 11, 26)))
    refused(r"3\.xml, line 1: the box is inverted")
    assert len(box_dataset(fruit, box_options=dict(skip_bad=True))) == 6
