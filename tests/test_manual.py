"""Runs the code blocks of the README and docs/, on tiny generated files and with no download.

A block runs up to its first command in `SKIPPED`. All of it is parsed, and `pytest -rs` says why.
"""

import ast
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from string import Template
from typing import NamedTuple
from unittest import mock

import mmseg_volumetric.plugin  # isort: skip

import numpy as np
import pytest
import torch
from mmengine import Registry
from mmengine.runner import runner
from mmseg import registry
from PIL import Image
from safetensors.torch import save_file
from werkzeug.serving import BaseWSGIServer

import mmseg_volumetric as mv
from mmseg_volumetric import cli
from mmseg_volumetric.apis.configs import load_config
from mmseg_volumetric.apis.fitting import recipe
from mmseg_volumetric.engine.train_loop import ResumableTrainLoop
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.images import write_mask
from mmseg_volumetric.models import class_logits, weights
from mmseg_volumetric.sizes.importers.templates import TOOLS

ROOT = Path(__file__).parents[1]
# Patterns for "page: command".
SKIPPED = {
    r"^docs/methods/": "the methods' pages give full runs on real data",
    r": (pip|micromamba|hf|source) |install_beside|tools/(quickstart|check)": "installs, downloads",
    r"(dist|slurm)_train\.sh|torchrun": "launchers run in tests/engine/test_distributed.py",
    r"benchmarks/": "a measurement",
    r"deeplabv3_\w+_voc|(small|full)_voc|volumetric study (?!.*--dry-run)": "full-size training",
}
# Options that make a command small. They go last, so they win.
SMALLER = {
    r"^mmseg-volumetric fit ": "--resolution 56",
    r"--input-size|my_config\.py": "--input-size 32 32",
    r"train\S* .*--images": "--cfg-options train_dataloader.batch_size=2 "
    "train_dataloader.num_workers=0 train_dataloader.persistent_workers=False",
}
CLASSES = "background", "cat", "dog"


class Block(NamedTuple):
    page: str
    line: int
    text: str


def blocks(language):
    chosen = []
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        name, text = page.relative_to(ROOT).as_posix(), page.read_text("utf-8")
        for found in re.finditer(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            if re.fullmatch(language, found[1]):
                block = Block(name, text.count("\n", 0, found.start()) + 1, found[2])
                chosen.append(pytest.param(block, id=f"{name}:{block.line}"))
    return chosen


def skip_by_rule(block, command=""):
    for pattern, reason in SKIPPED.items():
        if re.search(pattern, f"{block.page}: {command}"):
            pytest.skip(f"{block.page}:{block.line}: {reason}")


def write_scenes(images, masks, numbers):
    """A cat of growing width, and a dog of growing height. Return each image's boxes."""
    colours, boxes = np.array([[60, 150, 50], [220, 140, 40], [60, 60, 200]], np.uint8), {}
    Path(images).mkdir(parents=True)
    for number in numbers:
        mask = np.zeros((32, 40), np.uint8)
        boxes[f"{number}.jpg"] = dict(cat=(0, 0, 3 * number, 12), dog=(9, 12, 30, 33 - number))
        for label, (left, top, right, bottom) in boxes[f"{number}.jpg"].items():
            mask[top:bottom, left:right] = CLASSES.index(label)
        Image.fromarray(colours[mask]).save(f"{images}/{number}.jpg")
        write_mask(f"{masks}/{number}.png", mask)
    return boxes


def write_exports(boxes):
    def xml(tag, **children):
        return f"<{tag}>{''.join(f'<{k}>{v}</{k}>' for k, v in children.items())}</{tag}>"

    Path("Annotations").mkdir()
    coco, tasks, cvat = dict(images=[], annotations=[]), [], ""
    coco["categories"] = [dict(id=name, name=name) for name in CLASSES[1:]]
    for image, objects in boxes.items():
        voc = xml("size", width=40, height=32)
        coco["images"].append(dict(id=image, file_name=image, width=40, height=32))
        for label, (left, top, right, bottom) in objects.items():
            box = xml("bndbox", xmin=left + 1, ymin=top + 1, xmax=right, ymax=bottom)
            voc += f"<object><name>{label}</name>{box}</object>"
            bbox = left, top, right - left, bottom - top
            coco["annotations"].append(dict(image_id=image, category_id=label, bbox=bbox))
        Path("Annotations", image).with_suffix(".xml").write_text(f"<annotation>{voc}</annotation>")
        result = dict(type="choices", from_name="size_cat", value=dict(choices=["4-8%"]))
        tasks.append(dict(data=dict(image=image), annotations=[dict(result=[result])]))
        cvat += f'<image name="{image}" width="40" height="32"><tag label="cat"/></image>'
    Path("instances.json").write_text(json.dumps(coco))
    Path("export.json").write_text(json.dumps(tasks))
    Path("cvat.xml").write_text(f"<annotations>{cvat}</annotations>")
    for person in ("ann", "bob"):
        shutil.make_archive(person, "zip", base_dir="cvat.xml")


@pytest.fixture(scope="module")
def files(tmp_path_factory, tiny_dinov2):
    """Every file that the manual names. While it is in use, training is cut short."""
    folder, batches = tmp_path_factory.mktemp("manual"), ResumableTrainLoop._remaining_batches
    save_file({}, folder / "empty.safetensors")

    def last_batch(loop):
        loop._iter = max(loop.iter, loop.max_iters - 1)  # So checkpoints keep their names.
        return batches(loop)

    def download(name, file):
        return tiny_dinov2 / file if "dinov2" in name else folder / "empty.safetensors"

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ResumableTrainLoop, "_remaining_batches", last_batch)
        patch.setattr(recipe, "SCHEDULE_FACTORS", (0.01, 0.01))
        patch.setattr(weights, "hf_hub_download", download)
        patch.setattr(runner, "collect_env", dict)
        # Formatting a config takes longer than these runs do.
        patch.setattr("mmengine.config.config.FormatCode", lambda text, **_: (text, False))
        patch.setattr("webbrowser.open", print)
        patch.setattr(BaseWSGIServer, "serve_forever", BaseWSGIServer.server_close)
        patch.chdir(folder)
        write_exports(write_scenes("photos", "masks", range(1, 7)))
        for name in ("new", "test"):
            write_scenes(f"{name}_photos", f"{name}_masks", (7, 8))
        write_scenes("held_back", "held_back_masks", (7, 8))
        Path("classes.txt").write_text("\n".join(CLASSES))
        Path("train.txt").write_text("1\n2\n3\n4\n5")
        voc = Path("data/VOCdevkit/VOC2007")
        write_scenes(voc / "JPEGImages", voc / "SegmentationClass", range(1, 7))
        (voc / "ImageSets/Segmentation").mkdir(parents=True)
        shutil.copy("train.txt", voc / "ImageSets/Segmentation")
        mv.simulate("masks", CLASSES, "sizes.csv")
        mv.simulate("test_masks", CLASSES, "test_sizes.csv")
        mv.fit("sizes.csv", "photos", "run", model="colour")
        mv.audit("run", "suspects.csv")
        stock = "mmseg::fastscnn/fast_scnn_8xb4-160k_cityscapes-512x1024.py"
        Path("my_config.py").write_text(f"_base_ = {stock!r}")
        yield folder


@pytest.fixture
def workspace(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))


def run_command(words):
    output = next((Path(b) for a, b in pairwise(words) if a in ("-o", "--work-dir")), None)
    if output and output.exists():
        output.rename(Path(tempfile.mkdtemp(dir="."), output.name))  # The manual shows first runs.
    if words[0] == "mmseg-volumetric":
        assert cli.main(words[1:]) == 0
    else:
        assert words[0] == "python", "Run this command here, or give a reason in SKIPPED."
        with mock.patch.object(sys, "argv", words[1:]), pytest.raises(SystemExit, match=r"^0$"):
            runpy.run_path(str(ROOT / words[1]), run_name="__main__")
    # The page writes its table with the first answer.
    assert not output or output.exists() or words[1] == "annotate"


@pytest.mark.parametrize("block", blocks("bash|sh|shell"))
def test_commands(block, workspace):
    subprocess.run(["bash", "-n"], input=block.text, text=True, check=True)
    variables, commands = {}, []
    for line in block.text.replace("\\\n", " ").splitlines():
        words = shlex.split(Template(line).safe_substitute(variables), comments=True)
        while words and re.match(r"\w+=", words[0]):
            variables.update([words.pop(0).split("=", 1)])
        commands += [words] * bool(words)
    for words in commands:
        assert all(
            (ROOT / w).exists() for w in words if re.match(r"(tools|benchmarks|configs)/", w)
        )
        if words[0] == "mmseg-volumetric":
            cli.build_parser().parse_args(words[1:])
        elif words[:2] == ["python", "tools/train.py"]:
            cli.build_parser().parse_args(["train", *words[2:]])
    for words in commands:
        skip_by_rule(block, line := " ".join(words))
        smaller = [options for pattern, options in SMALLER.items() if re.search(pattern, line)]
        run_command(words + " ".join(smaller).split())


class MyHead(torch.nn.Module):
    def forward(self, features):
        return features, features[..., ::2, ::2], features[:, :1]


@pytest.mark.parametrize("block", blocks("python"))
def test_python(block, workspace, monkeypatch):
    ast.parse(block.text)
    skip_by_rule(block)
    monkeypatch.setattr(registry.MODELS, "_module_dict", dict(registry.MODELS.module_dict))
    logits, third = torch.randn(2, 3, 4, 4, requires_grad=True), torch.full((2, 3), 1 / 3)
    labels = SizeLabels(third, third, third, third > 0)
    names = dict(torch=torch, logits=logits, labels=labels, MyHead=MyHead)
    if block.text.startswith("_base_"):
        shutil.copytree(ROOT / "configs", "configs")
        Path("configs/stock/example.py").write_text(block.text)
        assert load_config("configs/stock/example.py").model.size_losses
    else:
        exec(block.text, names)
    # What an example defines is put to use.
    for kind in re.findall(r"""\btype=["'](\w+)""", block.text):
        assert any(kind in each for each in vars(registry).values() if isinstance(each, Registry))
    for name in re.findall(r"^class (\w+)\(SizeLoss\)", block.text, re.MULTILINE):
        prediction = Prediction(logits, torch.ones(2, 1, 4, 4))
        loss = registry.MODELS.build(dict(type=name))(prediction, labels)
        assert loss > 0 and loss.requires_grad
    if "MyHead" in block.text:
        assert class_logits(MyHead(), logits).logits is logits


@pytest.mark.parametrize("block", [b for b in blocks("|csv") if b.values[0].text[:6] == "image,"])
def test_tables(block, tmp_path):
    (tmp_path / "sizes.csv").write_text(block.text)
    assert not mv.check(tmp_path / "sizes.csv").warnings


def test_the_set_ups_shown_are_those_that_template_writes():
    shown = [b.values[0].text for b in blocks("xml|json") if "collecting" in b.id]
    view, labels = (mv.template(tool, "background,cat", scale="0,5,25,100") for tool in TOOLS)
    assert shown[0] == view and json.loads(shown[1]) == json.loads(labels)
