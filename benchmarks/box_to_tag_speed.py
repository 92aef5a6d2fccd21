"""Time the small Box-to-Tag config and GrabCut on the same clean boxes, on one thread.

    python benchmarks/box_to_tag_speed.py data/VOCdevkit/VOC2007

Each starts from a decoded image and ends with the box's pixels. Weights do not change the time,
so the nets are untrained.
"""

import argparse
import math
import time
from dataclasses import asdict
from functools import partial

import cv2
import numpy as np
import torch
from box_to_tag_grabcut import BEST_SEED, grabcut

from mmseg_volumetric import convert
from mmseg_volumetric.images import read_image
from mmseg_volumetric.methods.box_to_tag.crops import CropEncoder
from mmseg_volumetric.methods.box_to_tag.dataset import (
    PixelBox,
    box_training_set,
    entries_of,
    is_clean,
)
from mmseg_volumetric.methods.box_to_tag.nets import BoxNets
from mmseg_volumetric.methods.stages import STAGES

BOXES = 45


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("voc", help="the folder that holds JPEGImages and Annotations")
    root = parser.parse_args().voc
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    scored = {"train_dataloader.dataset.ids": "ImageSets/Segmentation/train.txt"}
    cfg = convert("box_to_tag_small_voc", data_root=root, cfg_options=scored)
    crops, training = map(STAGES.build, cfg.stages[:2])
    dataset, layout = box_training_set(cfg), crops.layout
    clean = [
        (entry["img_path"], box)
        for entry in entries_of(dataset)
        for box in entry["boxes"]
        if is_clean(box, entry["boxes"], training.min_side)
    ]
    # GrabCut's time follows the area, which varies so much that a plain sample would mislead.
    clean.sort(key=lambda pair: math.prod(pair[1].shape))
    boxes = [clean[int((index + 0.5) * len(clean) / BOXES)] for index in range(BOXES)]
    encode = CropEncoder(crops.encoder, layout)
    _, *levels = encode(torch.zeros(1, 3, layout.size, layout.size))  # It also warms up.
    labels, widths = range(len(dataset.classes)), [maps.shape[1] for maps in levels]
    settings = training.decoder, training.loss, asdict(layout), training.edge_weight
    nets = BoxNets(labels, widths, *settings).eval()

    def ours(image: np.ndarray, box: PixelBox) -> np.ndarray:
        return layout.paste(nets.segment(encode(layout.cut(image, [box])), [box.label])[0], box)

    methods = {
        "Box-to-Tag": ours,
        "GrabCut": grabcut,
        "GrabCut with a seed": partial(grabcut, seed=BEST_SEED),
        "GrabCut with a seed at 80 pixels": partial(grabcut, seed=BEST_SEED, side=80),
    }
    seconds = dict.fromkeys(methods, 0.0)
    for path, box in boxes:
        image = read_image(path)
        for name, segment in methods.items():
            start = time.process_time()
            segment(image, box)
            seconds[name] += time.process_time() - start
    for name, total in seconds.items():
        ratio = total / seconds["Box-to-Tag"]
        print(f"{name}: {1000 * total / BOXES:.0f} ms a box, {ratio:.2f} times Box-to-Tag's")


if __name__ == "__main__":
    main()
