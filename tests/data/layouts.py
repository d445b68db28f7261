"""One small set of boxes, written in each format and layout as the labelling tools write it."""

import json
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PIL import Image

from compress.data.formats import open_dataset


class Shot(NamedTuple):
    name: str
    split: str
    size: tuple[int, int]
    objects: tuple[tuple[str, tuple[float, ...]], ...]


NAMES = ("dog", "traffic light", "cat")
SHOTS = (
    Shot("a", "train", (200, 100), (("dog", (10, 20, 110, 80)), ("cat", (0, 0, 33.5, 41.25)))),
    Shot("b.1", "train", (90, 170), (("traffic light", (7, 9, 90, 170)),)),
    Shot("c", "train", (64, 64), ()),
    Shot("d é", "val", (333, 77), (("cat", (100, 11, 301, 60)),)),
)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def picture(path, size, orientation=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", size, "teal").save(path, exif=exif)


def voc_text(shot):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>{name}</name><bndbox>{corners.format(left + 1, top + 1, right, bottom)}</bndbox></object>\n"
        for name, (left, top, right, bottom) in shot.objects
    )
    size = "<size><width>{}</width><height>{}</height></size>".format(*shot.size)
    return f"<annotation>\n<filename>{shot.name}.jpg</filename>{size}\n{objects}</annotation>\n"


def yolo_text(shot):
    width, height = shot.size
    return "".join(
        f"{NAMES.index(name)} {(left + right) / 2 / width:.6f} {(top + bottom) / 2 / height:.6f} "
        f"{(right - left) / width:.6f} {(bottom - top) / height:.6f}\n"
        for name, (left, top, right, bottom) in shot.objects
    )


def kitti_text(shot, rest="0 0 0 0 0 0 0"):
    return "".join(f"{name} 0.0 0 0 {' '.join(map(str, box))} {rest}\n" for name, box in shot.objects)


def coco_text(shots, prefix=""):
    """With a parent category that nothing belongs to, and gaps in the ids."""
    ids = {name: 3 * i + 1 for i, name in enumerate(NAMES)}
    images = [
        {"id": i, "file_name": f"{prefix}{shot.name}.jpg", "width": shot.size[0], "height": shot.size[1]}
        for i, shot in enumerate(shots)
    ]
    annotations = [
        {"id": 10 * i + j, "image_id": i, "category_id": ids[name], "bbox": [left, top, right - left, bottom - top]}
        for i, shot in enumerate(shots)
        for j, (name, (left, top, right, bottom)) in enumerate(shot.objects)
    ]
    categories = [{"id": 0, "name": "things"}, *({"id": i, "name": name} for name, i in ids.items())]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})


def labelme_text(shot):
    shapes = [{"label": name, "points": [box[:2], box[2:]], "shape_type": "rectangle"} for name, box in shot.objects]
    about = {"imagePath": f"..\\{shot.name}.jpg", "imageWidth": shot.size[0], "imageHeight": shot.size[1]}
    return json.dumps({"version": "5.4.1", "shapes": shapes, **about}, indent=1)


def cvat_text(shots):
    lines = ["<annotations>", "<version>1.1</version>"]
    for shot in shots:
        lines.append('<image name="{}.jpg" width="{}" height="{}">'.format(shot.name, *shot.size))
        lines += ['<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(n, *box) for n, box in shot.objects]
        lines.append("</image>")
    return "\n".join([*lines, "</annotations>\n"])


def csv_text(shots):
    rows = [["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax"]]
    for shot in shots:
        rows += [[f"{shot.name}.jpg", *shot.size, name, *box] for name, box in shot.objects or [("", [""] * 4)]]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def _lay_out(
    root, shots, *, pictures, labels=None, text=None, lists=None, line="{name}", val="val", extra=(), whole=coco_text
):
    documents, listed = {}, {}
    for shot in shots:
        words = {"split": val if shot.split == "val" else shot.split, "name": shot.name}
        picture(root / pictures.format(**words) / f"{shot.name}.jpg", shot.size)
        if text:
            put(root / labels.format(**words), text(shot))
        else:
            documents.setdefault(labels.format(**words), []).append(shot)
        if lists:
            listed.setdefault(lists.format(**words), []).append(line.format(**words) + "\n")
    for file, its in documents.items():
        put(root / file, whole(its))
    for file, lines in [*listed.items(), *extra]:
        put(root / file, "".join(lines))
    return root


def _layout(pictures, labels, text=None, **options):
    return partial(_lay_out, pictures=pictures, labels=labels, text=text, **options)


_NAME_LINES = "\n".join(NAMES) + "\n"
_ULTRALYTICS = "path: /home/me/pets\ntrain: images/train\nval: images/val\ntest:\nnames:\n" + "".join(
    f"  {i}: {name}\n" for i, name in enumerate(NAMES)
)
_ROBOFLOW = f"train: ../train/images\nval: ../valid/images\nnc: 3\nnames: {list(NAMES)}\n"

WITH_SPLITS = {
    "voc": _layout("JPEGImages", "Annotations/{name}.xml", voc_text, lists="ImageSets/Main/{split}.txt"),
    "voc devkit": _layout(
        "VOCdevkit/VOC2007/JPEGImages",
        "VOCdevkit/VOC2007/Annotations/{name}.xml",
        voc_text,
        lists="VOCdevkit/VOC2007/ImageSets/Main/{split}.txt",
        extra=[
            ("VOCdevkit/VOC2007/ImageSets/Main/dog_train.txt", "a  1\nb.1 -1\n"),
            ("VOCdevkit/VOC2007/ImageSets/Segmentation/val.txt", "a\n"),
        ],
    ),
    "voc roboflow": _layout("{split}", "{split}/{name}.xml", voc_text, val="valid"),
    "coco": _layout("{split}2017", "annotations/instances_{split}2017.json"),
    "coco one folder": _layout("images", "annotations/{split}.json", val="Validation"),
    "coco roboflow": _layout("{split}", "{split}/_annotations.coco.json", val="valid"),
    "yolo": _layout("images/{split}", "labels/{split}/{name}.txt", yolo_text, extra=[("data.yaml", _ULTRALYTICS)]),
    "yolo roboflow": _layout(
        "{split}/images", "{split}/labels/{name}.txt", yolo_text, val="valid", extra=[("data.yaml", _ROBOFLOW)]
    ),
    "yolo darknet": _layout(
        "obj",
        "obj/{name}.txt",
        yolo_text,
        lists="{split}.txt",
        line="C:\\darknet\\data\\obj\\{name}.jpg",
        val="valid",
        extra=[("obj.names", _NAME_LINES)],
    ),
    "kitti": _layout("training/image_2", "training/label_2/{name}.txt", kitti_text, lists="ImageSets/{split}.txt"),
    "kitti tao": _layout("{split}/images", "{split}/labels/{name}.txt", kitti_text),
    "csv roboflow": _layout("{split}", "{split}/_annotations.csv", val="valid", whole=csv_text),
    "csv tensorflow": _layout("images", "data/{split}_labels.csv", whole=csv_text),
    "labelme": _layout("{split}_Images", "{split}_Labels/{name}.json", labelme_text, val="Validation"),
}
WITHOUT_SPLITS = {
    "labelme beside": _layout(".", "{name}.json", labelme_text),
    "cvat": _layout("images", "annotations.xml", whole=cvat_text),
    "voc beside": _layout(".", "{name}.xml", voc_text),
    "voc sibling": _layout("my photos", "boxes/{name}.xml", voc_text),
    "coco label studio": _layout(
        "images", "result.json", whole=partial(coco_text, prefix="C:\\Users\\me\\media\\upload\\1\\")
    ),
    "yolo labelimg": _layout(".", "{name}.txt", yolo_text, extra=[("classes.txt", _NAME_LINES)]),
    "kitti tao flat": _layout("images", "labels/{name}.txt", kitti_text),
    "kitti cvat": _layout("default/image_2", "default/label_2/{name}.txt", partial(kitti_text, rest="-1 " * 7 + "1.0")),
}


def lay_out(layout, root, shots=SHOTS):
    return (WITH_SPLITS | WITHOUT_SPLITS)[layout](root, shots)


def read(root, classes=(), unlabelled="background"):
    """One of SHOTS has no objects, which COCO's format cannot tell from not being labelled yet."""
    data = open_dataset(root, classes, unlabelled)
    return replace(data, mended=tuple(line for line in data.mended if not line.startswith("Pictures with no labels")))


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    put(path, text.replace(old, new, 1))


def objects_of(data):
    return {sample.id: tuple((label.name, label.box) for label in sample.labels) for sample in data.samples}


def expected(shots=SHOTS):
    return {shot.name: shot.objects for shot in shots}
