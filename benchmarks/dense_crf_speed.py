"""Compare the dense CRF with pydensecrf, and its loss with all pairs and with a DeepLabV3 step.

    python benchmarks/dense_crf_speed.py --voc data/VOCdevkit/VOC2007

The first part needs pydensecrf. Times are processor times on one thread, which is all that it uses.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from mmseg_volumetric.apis.configs import load_config
from mmseg_volumetric.functional.dense_crf import dense_crf, dense_crf_loss
from mmseg_volumetric.functional.lattice import pixel_features
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.images import read_image, read_mask

CLASSES = 21
# Name: (whether absent classes are left out, the bilateral kernel's sxy and srgb)
SETTINGS = {"21 classes": (False, 80, 13), "present classes, as in BES": (True, 50, 5)}


def timed(work, *args, **kwargs):
    start = time.process_time()
    return work(*args, **kwargs), time.process_time() - start


def scenes(root: Path, count: int):
    """Validation images, with logits as coarse and as noisy as a network's."""
    for name in (root / "ImageSets/Segmentation/val.txt").read_text().split()[:count]:
        image = torch.tensor(read_image(root / f"JPEGImages/{name}.jpg")).permute(2, 0, 1)
        mask = torch.tensor(read_mask(root / f"SegmentationClass/{name}.png", CLASSES))
        truth = (mask == torch.arange(CLASSES)[:, None, None]).float()
        coarse = 4 * F.avg_pool2d(truth, 16)
        yield image, resize(coarse + torch.randn_like(coarse), mask.shape), truth.any(2).any(1)


def resize(maps, size):
    return F.interpolate(maps[None].float(), size, mode="bilinear", antialias=True)[0]


def reference_crf(probabilities, image, sxy, srgb):
    from pydensecrf.densecrf import DenseCRF2D

    crf = DenseCRF2D(image.shape[2], image.shape[1], len(probabilities))
    crf.setUnaryEnergy(-probabilities.log().flatten(1).numpy())
    crf.addPairwiseGaussian(sxy=3, compat=3)
    crf.addPairwiseBilateral(sxy, srgb, image.permute(1, 2, 0).contiguous().numpy(), compat=10)
    return torch.from_numpy(np.array(crf.inference(10))).reshape(probabilities.shape)


def compare_inference(cases) -> None:
    for name, (only_present, sxy, srgb) in SETTINGS.items():
        rows = []
        for image, logits, present in cases:
            start = (logits[present] if only_present else logits).softmax(0)
            theirs, slow = timed(reference_crf, start, image, sxy, srgb)
            ours, fast = timed(dense_crf, start, image, bilateral_sxy=sxy, bilateral_srgb=srgb)
            same = [(x.max(0)[1] == theirs.max(0)[1]).float().mean() for x in (ours, start)]
            rows.append([*same, slow, fast])
        same, unrefined, slow, fast = np.mean(rows, 0)
        print(
            f"CRF, {name}: {same:.3%} of pixels agree (worst image {np.min(rows, 0)[0]:.3%}, "
            f"unrefined {unrefined:.1%}); {slow:.2f} s / {fast:.2f} s = {slow / fast:.2f} times"
        )


def compare_loss(cases) -> None:
    errors, size = [], (48, 64)
    for image, logits, _ in cases:
        image, logits = resize(image, size), resize(logits, size).requires_grad_()
        prediction = Prediction(logits[None], torch.ones(1, 1, *size))
        ours = dense_crf_loss(prediction, image[None], 0.2, 15, scale=1)
        points = pixel_features(image, 0.2 * np.prod(size) ** 0.5, 15).T
        softmax = logits.softmax(0).flatten(1)
        exact = ((-(torch.cdist(points, points) ** 2) / 2).exp() * (1 - softmax.T @ softmax)).mean()
        got, wanted = (torch.autograd.grad(loss, logits)[0] for loss in (ours, exact))
        errors.append([abs(ours / exact - 1).item(), (got - wanted).norm() / wanted.norm()])
    value, gradient = np.max(errors, 0)
    print(f"Loss against all pairs, at worst: value {value:.1%} off, gradient {gradient:.1%} off")


def compare_step(cases, side: int) -> None:
    from mmengine.model import revert_sync_batchnorm
    from mmengine.structures import PixelData
    from mmseg.registry import MODELS
    from mmseg.structures import SegDataSample

    cfg = load_config("deeplabv3_qvl_voc").model
    cfg.backbone.init_cfg, cfg.size_losses = None, [dict(type="DenseCRFLoss")]
    model = revert_sync_batchnorm(MODELS.build(cfg)).train()
    batch = dict(inputs=[], data_samples=[])
    for image, logits, _ in cases[:2]:
        mask = PixelData(data=resize(logits, (side, side)).argmax(0, keepdim=True))
        batch["inputs"].append(resize(image.flip(0), (side, side)))
        batch["data_samples"].append(SegDataSample(gt_sem_seg=mask))
    batch = model.data_preprocessor(batch, training=True)

    # The difference of two whole steps would drown in their noise, so the loss is timed alone.
    def apply_loss():
        for _head in ("decode", "auxiliary"):
            logits = torch.randn(2, CLASSES, side // 8, side // 8, requires_grad=True)
            prediction = Prediction(logits, torch.ones_like(logits[:, :1]), batch["inputs"])
            sum(model.supervision(prediction, batch["data_samples"]).values()).backward()

    _, loss = timed(apply_loss)
    del model.supervision.losses[0]
    _, step = timed(lambda: model.parse_losses(model(**batch, mode="loss"))[0].backward())
    print(f"Loss on both heads: {loss:.2f} s on a step of {step:.1f} s = +{loss / step:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--voc", type=Path, default="data/VOCdevkit/VOC2007")
    parser.add_argument("--images", type=int, default=10)
    parser.add_argument("--side", type=int, default=512, help="of the DeepLabV3 step's two images")
    parts = ("crf", "loss", "step")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    cases = list(scenes(args.voc, args.images))
    if "crf" in args.parts:
        compare_inference(cases)
    if "loss" in args.parts:
        compare_loss(cases)
    if "step" in args.parts:
        compare_step(cases, args.side)


if __name__ == "__main__":
    main()
