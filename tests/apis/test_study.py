import shutil

import numpy as np
import pytest
from filelock import FileLock
from mmengine import Config
from PIL import Image

from mmseg_volumetric import InputError, read_table, study
from mmseg_volumetric.apis.configs import shipped_configs
from mmseg_volumetric.apis.study.grid import Run, read_definition
from mmseg_volumetric.apis.study.summary import noise_curves, reported_scores, write_summary
from mmseg_volumetric.apis.study.tables import table_for
from mmseg_volumetric.cli import main

DEFINITION = """
config = "{host}{loss}.py"
scores = { tiny = "train.mIoU" }
parts.main = { losses = ["qvl_alone"], noise = ["none", "random:0.5"] }
parts.estimation = { losses = ["qvl"], sizes = ["semi"] }
"""


@pytest.fixture
def voc(scenes):
    lists = scenes / "ImageSets/Segmentation"
    lists.mkdir(parents=True)
    (lists / "train.txt").write_text("\n".join(f"{number:02}" for number in range(1, 11)))
    (lists / "val.txt").write_text("11\n12")
    (scenes / "images").rename(scenes / "JPEGImages")
    (scenes / "masks").rename(scenes / "SegmentationClass")
    return scenes


@pytest.fixture
def definition(tiny_config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shipped = Config.fromfile(shipped_configs()["fcn_r18_qvl_voc"])
    for name in ("train_dataloader", "val_dataloader", "test_dataloader"):
        pipeline = tiny_config[name].dataset.pipeline
        tiny_config[name].dataset = dict(shipped[name].dataset, pipeline=pipeline)
    tiny_config.val_evaluator = shipped.val_evaluator
    tiny_config.default_hooks.checkpoint.save_best = None
    tiny_config.stages = [dict(type="TrainStage")]
    tiny_config.dump("tiny_qvl.py")
    (tmp_path / "study.toml").write_text(DEFINITION)
    return tmp_path / "study.toml"


def test_a_study_runs_in_parts_and_never_twice(definition, voc, tmp_path, capsys):
    out = tmp_path / "out"
    clean, noisy, semi = read_definition(definition).runs()
    (out / "runs").mkdir(parents=True)
    with FileLock(out / f"runs/.{noisy.name}.lock"):
        assert list(study(definition, voc, out, parts=["main"])) == [clean]
    files = sorted((out / "runs" / clean.name).rglob("*"))
    assert main(["study", str(definition), "--data-root", str(voc), "-o", str(out)]) == 0
    assert sorted((out / "runs" / clean.name).rglob("*")) == files
    assert "| tiny | qvl_alone | tenths | random:0.5 | 1 |" in capsys.readouterr().out
    assert len((out / "results.csv").read_text().splitlines()) == 4
    assert Image.open(out / "noise.png").width == 500

    def log(run):
        return next((out / "runs" / run.name).rglob("*.log")).read_text()

    assert "loss_qvl" in log(clean) and "loss_negative" not in log(clean)
    assert "estimated for 8 training images" in log(semi) and "estimates moved" in log(semi)
    with pytest.raises(InputError, match="other settings"):
        study(definition, voc, out, cfg_options={"train_cfg.max_iters": 5})
    definition.write_text(DEFINITION.replace("train.mIoU", "score.mIoU"))
    with pytest.raises(InputError, match="names none of the `stages`"):
        study(definition, voc, out)


def test_tables_hold_no_more_than_a_run_may_know(voc, tmp_path):
    def table(sizes, noise="none", seed=0, folder="tables"):
        return read_table(table_for(Run("", "", sizes, noise, seed), voc, tmp_path / folder))

    assert np.isnan(table("smoothed").target[:, :2]).all()
    assert np.flatnonzero(~np.isnan(table("semi").target[:, 0])).tolist() == [0, 7]
    clean, noisy = table("tenths"), table("tenths", "random:0.5")
    assert (clean.upper != noisy.upper).sum() == 10
    assert (table("tenths", "random:0.5", 1).upper != noisy.upper).any()
    (voc / "ImageSets/Segmentation/trainaug.txt").write_text("03")
    shutil.copytree(voc / "SegmentationClass", voc / "SegmentationClassAug")
    (voc / "SegmentationClass/03.png").unlink()
    assert table("tenths", folder="with_sbd").images == ("03",)


def test_the_shipped_studies_name_shipped_configs_and_cover_the_thesis():
    for name in ("small", "full"):
        plan = read_definition(name)
        assert {plan.config_of(run) for run in plan.runs()} <= shipped_configs().keys()
    assert len(reported_scores()) == 4 * (7 + 16) + 2
    assert reported_scores().keys() <= {run[:-1] for run in plan.runs()}
    chosen = plan.runs(["main", "seeds"], ["bes"], ["qvl"], seeds=[4])
    assert chosen == [Run("bes", "qvl", "tenths", "none", 4)]


def test_the_summary_joins_seeds_and_sets_the_thesis_beside_them(tmp_path):
    row = "ssnet", "qvl", "tenths"
    write_summary({Run(*row, "none", seed): 40.0 + seed for seed in range(3)}, tmp_path)
    assert "| none | 3 | 41.0 ± 1.0 | 60.98 |" in (tmp_path / "table.md").read_text("utf-8")
    scores = {(*row, "random:0.2"): 30, (*row, "none"): 41, (*row, "random:0.1"): 35}
    assert noise_curves(scores) == {(*row, "random"): [(0, 41), (10, 35), (20, 30)]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"qvl_alone"', '"kvl"', "part main: 'kvl' is not a loss"),
        ("random:0.5", "random:5", "part main: .* not a noise model"),
        ('"semi"', '"half"', "part estimation: 'half' is not a scale"),
        ("noise =", "noises =", "unknown field `noises`"),
        ("scores = {", "scores = [", "study.toml"),
    ],
)
def test_a_faulty_definition_is_named(tmp_path, old, new, message):
    (tmp_path / "study.toml").write_text(DEFINITION.replace(old, new))
    with pytest.raises(InputError, match=message):
        study(tmp_path / "study.toml", tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
