"""The tables and sentences of a report's part on errors."""

from collections import Counter
from collections.abc import Sequence

from compress.reports.tables import BASELINES, Row, Table

KINDS = {
    "missed": ("Missed", "An object with no right detection. The tables give the share of each group."),
    "wrong_class": ("Wrong class", "A detection on a label of another class. Rows are labels, and columns detections."),
    "badly_placed": ("Badly placed", "The right class, but with too little overlap to count."),
    "duplicate": ("Duplicate", "A second detection of an object that was already found."),
    "background": ("Background", "A detection near no label of its class."),
}
_MOST_CLASSES = 10


def examined(rows: Sequence[Row]) -> list[Row]:
    """The rows whose errors were counted, the baseline first."""
    return sorted((row for row in rows if "errors" in row), key=lambda row: row["name"] not in BASELINES)


def threshold_note(rows: Sequence[Row]) -> str:
    lines = ["Errors are counted at each model's score threshold."]
    for row in rows:
        if source := row.get("threshold_from"):
            where = "{images:,} pictures of the {split} split".format(**source)
            lines.append(f"That of {row['name']} gave the best F1 on {where}.")
        elif "threshold" in row:
            lines.append(f"That of {row['name']} came with it.")
    lines += [
        f"No threshold could be chosen for {row['name']}, for want of a right detection on pictures that are not "
        f"scored, so its errors are counted at {row['errors']['threshold']:g}."
        for row in rows
        if "threshold" not in row
    ]
    return " ".join(lines)


def kinds_table(rows: Sequence[Row]) -> Table:
    def column(errors: Row) -> list[str]:
        counts = errors["counts"]
        right, objects, kept = (
            counts["right"],
            counts["right"] + counts["missed"],
            sum(counts.values()) - counts["missed"],
        )
        shares = _share(right, kept), _share(right, objects), _share(2 * right, kept + objects)
        return [f"{errors['threshold']:.3f}", *(f"{counts[kind]:,}" for kind in ("right", *KINDS)), *shares]

    titles = ["score threshold", "found", *(title.lower() for title, _ in KINDS.values()), "precision", "recall", "F1"]
    body = zip(titles, *(column(row["errors"]) for row in rows), strict=True)
    return [["", *(row["name"] for row in rows)], *map(list, body)]


def missed_tables(rows: Sequence[Row]) -> list[Table]:
    """By class, size and occlusion: the share of the objects that each model missed."""
    return [
        [
            [f"by {title}", "objects", *(row["name"] for row in rows)],
            *(
                [name, f"{count:,}", *(_share(row["errors"]["missed_by"][title][name], count) for row in rows)]
                for name, count in groups.items()
            ),
        ]
        for title, groups in rows[0]["errors"]["objects_by"].items()
    ]


def confusion_tables(rows: Sequence[Row]) -> list[Table]:
    """One for each row, all with the same classes: of many, those that are confused most."""
    matrices, confused = [row["errors"]["confusion"] for row in rows], Counter[str]()
    for label, line in (each for matrix in matrices for each in matrix.items()):
        for said, count in line.items():
            for name in (label, said):
                confused[name] += count * (label != said)
    shown = sorted(name for name, _ in confused.most_common(_MOST_CLASSES))
    columns = [name for name in shown if any(name in line for matrix in matrices for line in matrix.values())]
    labels = columns + [name for name in shown if name not in columns]
    return [
        [
            [row["name"], *columns],
            *([label, *(f"{matrix.get(label, {}).get(said, 0):,}" for said in columns)] for label in labels),
        ]
        for row, matrix in zip(rows, matrices, strict=True)
    ]


def lost_note(row: Row, baseline: Row) -> str:
    lost, objects = row["lost"], row["errors"]["objects_by"]
    text = f"Objects that {baseline['name']} finds and {row['name']} misses: {lost['count']:,}."
    text += f" The other way: {lost['gained']:,}."
    if lost["count"]:
        text += f" Hit hardest: {'; '.join(_hardest_hit(lost['by'][by], objects[by]) for by in objects)}."
    return text


def unlabelled_note(row: Row) -> str:
    found = row["unlabelled"]
    return (
        f"Detections by {row['name']} that score at least {found['min_score']:.2f} where there is no label: "
        f"{found['count']:,}." + (" Some may be objects that were never labelled." if found["count"] else "")
    )


def unlabelled_table(row: Row) -> Table:
    body = [
        [picture, found["class"], f"{found['score']:.2f}", ", ".join(f"{side:.0f}" for side in found["box"])]
        for picture, found in ((each["picture"], each["detection"]) for each in row["unlabelled"]["examples"])
    ]
    return [["picture", "class", "score", "left, top, right, bottom"], *body]


def caption(example: Row) -> str:
    label = example["label"]["class"] if "label" in example else "no label"
    said = "seen as {class} {score:.2f}".format(**example["detection"]) if "detection" in example else "not seen"
    return f"{example['picture']}: {label}, {said}" + (f", IoU {example['iou']:.2f}" if "iou" in example else "")


def _hardest_hit(lost: dict[str, int], objects: dict[str, int]) -> str:
    name = max(lost, key=lambda name: lost[name] / objects[name])
    return f"{name} ({lost[name]:,} of {objects[name]:,})"


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "-"
