import shutil

import numpy as np
import pytest
from mmengine import init_default_scope
from PIL import Image

from mmseg_volumetric import InputError
from mmseg_volumetric.datasets import VolumetricDataset, VolumetricVOCDataset


def dataset(root, *steps, **options):
    init_default_scope("mmseg")
    pipeline = [dict(type="ReadImage"), dict(type="ReadMask"), *steps, dict(type="PackSizeInputs")]
    options = dict(dict(sizes="sizes.csv", pipeline=pipeline), **options)
    return VolumetricDataset("images", data_root=root, **options)


def test_sizes_need_no_masks_and_follow_their_image(scenes):
    shutil.rmtree(scenes / "masks")
    header, *rows = (scenes / "sizes.csv").read_text().splitlines()
    (scenes / "sizes.csv").write_text("\n".join([header, *reversed(rows[1:])]))
    data = dataset(scenes)
    assert len(data) == 11 and data.metainfo["classes"] == ("sky", "grass")
    sample = data[2]["data_samples"]
    assert sample.img_path.endswith("04.png") and "gt_sem_seg" not in sample
    assert sample.gt_sizes.target.tolist() == [0.25, 0.75]
    assert data[2]["inputs"][:, 0, 0].tolist() == [250, 150, 90]  # BGR, as MMSeg expects


def test_classes_set_the_channel_order(scenes):
    sample = dataset(scenes, classes=["grass", "sky"])[3]["data_samples"]
    assert sample.gt_sizes.target.tolist() == [0.75, 0.25]


def test_masks_and_sizes_mix_and_scoring_keeps_only_masked_images(scenes):
    (scenes / "sizes.csv").write_text("image,sky,grass\n01,5%,rest\n02,yes,yes\n")
    for path in sorted((scenes / "masks").iterdir()):
        if path.stem not in ("02", "03"):
            path.unlink()
    samples = [item["data_samples"] for item in dataset(scenes, masks="masks")]
    found = [("gt_sizes" in sample, "gt_sem_seg" in sample) for sample in samples]
    assert found == [(True, False), (True, True), (False, True)]
    assert len(dataset(scenes, masks="masks", test_mode=True)) == 2


def test_a_list_and_a_limit_choose_images(scenes):
    (scenes / "ids.txt").write_text("7\n03.png\n")
    for options, expected in ((dict(ids="ids.txt"), "07 03"), (dict(limit=3), "01 05 09")):
        paths = [item["data_samples"].img_path for item in dataset(scenes, **options)]
        assert [path[-6:-4] for path in paths] == expected.split()


def test_mask_options_reach_the_loaded_mask(scenes):
    for path in (scenes / "masks").iterdir():
        Image.fromarray(np.array(Image.open(path)) * 255).save(path)
    with pytest.raises(InputError, match="--value-map"):
        dataset(scenes, masks="masks")
    data = dataset(scenes, masks="masks", mask_options=dict(value_map={255: 1}))
    assert data[0]["data_samples"].gt_sem_seg.data.unique().tolist() == [0, 1]


def test_deep_images_share_one_scale(scenes):
    for number, path in enumerate(sorted((scenes / "images").iterdir())):
        Image.fromarray(np.full((32, 40), 1000 + 100 * number, np.uint16)).save(path)
    data = dataset(scenes)
    assert [data[index]["inputs"].max() for index in (0, 1, 11)] == [0, round(255 / 11), 255]


CROP = dict(type="RandomCrop", crop_size=8)
ROTATE = dict(type="RandomRotate", prob=1, degree=9)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (ROTATE, "RandomRotate may change the class sizes"),
        (dict(type="RandomApply", transforms=[ROTATE]), "RandomRotate"),
        (dict(type="RandomChoice", transforms=[[], [ROTATE]]), "RandomRotate"),
        (dict(type="TestTimeAug", transforms=[[ROTATE]]), "RandomRotate"),
        (dict(type="CenterCrop", crop_size=64, auto_pad=True), "CenterCrop would make padding"),
        (dict(type="Pad", size=(64, 64)), "padding"),
        (dict(type="LoadAnnotations"), "ReadMask"),
        (dict(type="PackSegInputs"), "PackSizeInputs"),
    ],
)
def test_transforms_that_falsify_sizes_are_refused_by_name(scenes, step, message):
    with pytest.raises(InputError, match=message):
        dataset(scenes, step)


def test_a_crop_widens_the_bounds_anew_for_each_reading(scenes):
    data = dataset(scenes, dict(CROP, crop_size=(16, 40), cat_max_ratio=0.75))
    for _ in range(2):
        sizes = data[3]["data_samples"].gt_sizes
        assert (sizes.lower.tolist(), sizes.upper.tolist()) == ([0, 0.5], [0.5, 1])


def test_masks_alone_may_be_cropped(scenes):
    data = dataset(scenes, CROP, sizes=None, masks="masks", classes="classes.txt")
    assert data[0]["data_samples"].gt_sem_seg.shape == (8, 8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(sizes=None), "need labels"),
        (dict(sizes=None, masks="masks"), "--classes"),
        (dict(sizes="other.csv"), r"size table .*other\.csv does not exist.*simulate"),
        (dict(table_options=dict(units="percent")), "not a table option"),
    ],
)
def test_bad_settings_are_explained(scenes, options, message):
    with pytest.raises(InputError, match=message):
        dataset(scenes, **options)


def test_bad_files_are_named_before_training(scenes):
    Image.new("L", (5, 5)).save(scenes / "masks/02.png")
    with pytest.raises(InputError, match=r"02\.png is 5x5"):
        dataset(scenes, masks="masks")
    (scenes / "images/04.png").write_text("not an image")
    with pytest.raises(InputError, match=r"04\.png is not a readable image"):
        dataset(scenes)
    (scenes / "images/04.png").unlink()
    with pytest.raises(InputError, match=r"sizes\.csv, row 5: no image"):
        dataset(scenes)


def test_the_voc_layout_with_and_without_sbd(scenes):
    with pytest.raises(InputError, match=r"JPEGImages does not exist.*--data-root"):
        VolumetricVOCDataset(scenes, sizes="sizes.csv")
    (scenes / "images").rename(scenes / "JPEGImages")
    lists = scenes / "ImageSets/Segmentation"
    lists.mkdir(parents=True)
    (lists / "train.txt").write_text("01\n02\n")
    with pytest.raises(InputError, match=r"simulate .*SegmentationClass --list .*train\.txt"):
        VolumetricVOCDataset(scenes, sizes="missing.csv")
    options = dict(sizes="sizes.csv", classes="classes.txt")
    assert len(VolumetricVOCDataset(scenes, **options)) == 2
    (lists / "trainaug.txt").write_text("01\n02\n03\n")
    assert len(VolumetricVOCDataset(scenes, **options)) == 3
