import shutil

import numpy as np
import pytest
import torch
from mmseg.registry import MODELS

from mmseg_volumetric import Data, InputError, train
from mmseg_volumetric.images import read_mask
from mmseg_volumetric.methods.pseudo_masks import PseudoMaskStage
from mmseg_volumetric.methods.stages import STAGES, read_results


@STAGES.register_module()
class AllGrassStage(PseudoMaskStage):
    fail = False

    def labeller(self, job, dataset):
        assert job.checkpoint_of("train").name == "iter_4.pth"
        if self.fail:
            raise KeyboardInterrupt
        return lambda info: np.ones((32, 40), np.uint8)


@pytest.fixture
def run(tiny_config, scenes):
    tiny_config.stages = [
        dict(type="TrainStage"),
        dict(type="AllGrassStage", name="pseudo"),
        dict(type="ScoreMasksStage", name="score", source="pseudo", truth=str(scenes / "masks")),
    ]
    data = Data(scenes / "images", scenes / "sizes.csv")
    return lambda **options: train(tiny_config, data, Data(masks=scenes / "masks"), **options)


def test_a_method_goes_on_after_its_last_finished_stage(run, tmp_path, monkeypatch):
    monkeypatch.setattr(AllGrassStage, "fail", True)
    with pytest.raises(KeyboardInterrupt):
        run()
    monkeypatch.setattr(AllGrassStage, "fail", False)
    trained = sorted((tmp_path / "run/train").iterdir())
    with pytest.raises(InputError, match="earlier run"):
        run()
    run(resume=True)
    assert sorted((tmp_path / "run/train").iterdir()) == trained
    results = read_results(tmp_path / "run")
    assert results["train"]["mIoU"] > 0
    assert results["score"] == pytest.approx({"mIoU": 100 * (19 / 32) / 2, "void": 0})
    assert read_mask(tmp_path / "run/pseudo/masks/07.png", 2).all()


def test_a_stage_killed_after_its_last_checkpoint_still_scores(run, tiny_config, tmp_path):
    del tiny_config.stages[1:]
    run()
    first = read_results(tmp_path / "run")
    (tmp_path / "run/train/finished.json").unlink()
    run(resume=True)
    assert read_results(tmp_path / "run") == first


def test_stale_stages_are_refused(run, tmp_path):
    run()
    with pytest.raises(InputError, match="other settings"):
        run(resume=True, cfg_options={"optim_wrapper.optimizer.lr": 1})
    shutil.rmtree(tmp_path / "run/pseudo")
    with pytest.raises(InputError, match="an earlier pseudo stage"):
        run(resume=True)
    run(overwrite=True)
    assert (tmp_path / "run/pseudo/classes.txt").read_text() == "sky\ngrass\n"


def test_a_cached_backbone_follows_its_input_and_weights(tiny_model, tmp_path):
    config = dict(type="CachedBackbone", backbone=tiny_model["backbone"])
    cached = MODELS.build(dict(config, cache=tmp_path)).train()
    plain = MODELS.build(dict(config, cache=None))
    images = torch.randn(2, 3, 16, 16)
    before = cached(images)[0]
    assert torch.equal(cached(images.flip(0))[0], before.flip(0))
    assert len(list(tmp_path.iterdir())) == 2
    cached.load_state_dict(plain.state_dict())
    assert not torch.allclose(cached(images)[0], before)
    assert torch.allclose(cached(images)[0], plain(images)[0], atol=0.05)
    full = MODELS.build(dict(config, cache=tmp_path, max_gigabytes=1e-6))
    full(images)
    assert len(list(tmp_path.iterdir())) == 4
