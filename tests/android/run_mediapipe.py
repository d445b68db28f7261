"""Runs under MediaPipe's own interpreter: reads [model, picture, threshold] jobs as JSON, and prints what it finds."""

import json
import sys

import mediapipe as mp
import numpy as np
from PIL import Image


def found_in(model, picture, threshold):
    options = mp.tasks.vision.ObjectDetectorOptions(mp.tasks.BaseOptions(model), score_threshold=threshold)
    with mp.tasks.vision.ObjectDetector.create_from_options(options) as detector:
        image = mp.Image(mp.ImageFormat.SRGB, np.array(Image.open(picture).convert("RGB")))
        for each in detector.detect(image).detections:
            box = each.bounding_box
            edges = [box.origin_x, box.origin_y, box.origin_x + box.width, box.origin_y + box.height]
            for kind in each.categories:  # It gathers the classes that share a box into one detection.
                yield {"label": kind.category_name, "score": kind.score, "box": edges}


if __name__ == "__main__":
    print(json.dumps([list(found_in(*job)) for job in json.load(sys.stdin)]))
