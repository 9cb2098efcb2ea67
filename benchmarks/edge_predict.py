"""Sort JPEG files with an exported model, using only onnxruntime, NumPy and Pillow.

Usage: python edge_predict.py MODEL.onnx PHOTOS OUT.csv
"""

import csv
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


def main(model: Path, photos: Path, out: Path) -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    about = session.get_modelmeta().custom_metadata_map
    classes, size = json.loads(about["classes"]), (json.loads(about["preprocessing"])["size"],) * 2

    def label(path: Path) -> tuple[Path, str]:
        with Image.open(path) as image:
            image.draft("RGB", size)
            pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB").resize(size))
        return path, classes[session.run(None, {"pixels": pixels[None]})[0].argmax()]

    with ThreadPoolExecutor(os.cpu_count()) as pool, out.open("w", newline="") as file:
        csv.writer(file).writerows(pool.map(label, sorted(photos.rglob("*.jpg"))))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
