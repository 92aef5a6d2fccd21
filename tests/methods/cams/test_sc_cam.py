import json
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from mmengine import Config
from mmengine.runner import Runner
from mmengine.structures import BaseDataElement
from mmseg.structures import SegDataSample
from PIL import Image
from torch.nn import functional as F

from mmseg_volumetric import InputError, train
from mmseg_volumetric.apis.conversion import stock_configs
from mmseg_volumetric.functional.cams import sub_categories
from mmseg_volumetric.methods.sc_cam.head import SubCategoryHead
from mmseg_volumetric.methods.stages import read_results


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 999), st.integers(1, 3))
def test_each_tag_gets_the_cluster_with_the_nearest_mean(seed, count):
    generator = torch.Generator().manual_seed(seed)
    features = torch.randn(20, 4, generator=generator)
    tags = torch.rand(20, 3, generator=generator) < 0.5
    tags[:3], tags[:, 1] = True, False
    members = sub_categories(features, tags, count, generator).view(20, 3, count)
    assert torch.equal(members.sum(2), tags.long())
    for index in (0, 2):
        points, own = features[tags[:, index]], members[tags[:, index], index].int().argmax(1)
        means = torch.stack([points[own == cluster].mean(0) for cluster in range(count)])
        assert torch.equal(torch.cdist(points, means).argmin(1), own)


def test_the_loss_is_the_parents_plus_five_times_the_sub_categories():
    torch.manual_seed(0)
    head = SubCategoryHead(clusters=2, sub_weight=5, in_channels=4, channels=4, num_classes=3)
    pooled, tags = torch.randn(1, 4, 1, 1), torch.tensor([1.0, 0, 1])
    sample = SegDataSample()
    sample.gt_sizes = BaseDataElement(lower=0 * tags, upper=tags, target=tags, present=tags > 0)
    sample.sub_categories = torch.tensor([3])
    parent, sub = head.conv_seg(pooled).flatten(), head.conv_sub(pooled).flatten()
    expected = F.binary_cross_entropy(parent.sigmoid(), tags[1:])
    expected += 5 * F.binary_cross_entropy(sub.sigmoid(), torch.tensor([0.0, 0, 0, 1]))
    torch.testing.assert_close(sum(head.tag_losses(pooled, [sample]).values()), expected)


def test_too_few_images_for_the_clusters_stop_the_run_at_once(shrink, objects, tmp_path):
    with pytest.raises(InputError, match=r"round_3 .* 5 clusters.* red has 4, blue has 4"):
        train(shrink("sc_cam_voc"), objects, cfg_options={"stages.3.clusters": 5})
    assert not (tmp_path / "run").exists()


def test_rounds_resume_and_end_in_masks_that_a_stock_config_trains_on(shrink, objects, tmp_path):
    cfg, run = shrink("sc_cam_qvl_voc"), tmp_path / "run"
    del cfg.stages[2:4]
    cfg.stages[1].options.train_cfg.max_iters = 40
    cfg.stages[2].update(classifier="round_1", background=0.4)
    whole, cfg.stages = cfg.stages, cfg.stages[:2]
    train(cfg, objects)
    file = run / "round_1/sub_categories.json"
    listed = {Path(path).stem: own for path, own in json.loads(file.read_bytes()).items()}
    assert [[index // 2 for index in listed[name]] for name in "0123"] == [[], [0], [1], [0, 1]]

    (run / "round_1/finished.json").unlink()
    cfg.stages, written = whole, file.stat().st_mtime_ns
    train(cfg, objects, resume=True)
    assert file.stat().st_mtime_ns == written
    assert read_results(run)["score"]["mIoU"] > 60
    assert Image.open(run / "pseudo/masks/3.png").mode == "P"

    stock = Config.fromfile(stock_configs()["fcn/fcn_r18b-d8_4xb2-80k_cityscapes-512x1024"])
    stock.model.pretrained = stock.model.auxiliary_head = None
    stock.model.backbone.update(stem_channels=4, base_channels=4)
    stock.model.data_preprocessor.size = (32, 48)
    stock.model.decode_head.update(in_channels=32, channels=4, num_classes=3)
    dataset = dict(
        type="BaseSegDataset",
        img_suffix=".png",
        metainfo=dict(classes=(run / "pseudo/classes.txt").read_text().split()),
        data_prefix=dict(img_path=str(objects.images), seg_map_path=str(run / "pseudo/masks")),
        pipeline=[dict(type=t) for t in ("LoadImageFromFile", "LoadAnnotations", "PackSegInputs")],
    )
    runner = Runner(
        stock.model,
        str(tmp_path / "stock"),
        train_dataloader=dict(batch_size=8, dataset=dataset, sampler=dict(type="DefaultSampler")),
        train_cfg=dict(by_epoch=True, max_epochs=4),
        optim_wrapper=stock.optim_wrapper,
        default_hooks=dict(checkpoint=None),
        default_scope="mmseg",
        randomness=dict(seed=0),
    )
    runner.train()
    losses = runner.message_hub.get_scalar("train/loss").data[0]
    assert losses[-1] < losses[0]
