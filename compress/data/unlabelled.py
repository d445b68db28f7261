"""Pictures that have no labels: whether they hold no objects, or have not been labelled yet."""

from compress.data.fingerprints import source_name
from compress.data.listing import bare, folder_of, name_of, stem_of
from compress.data.reading import Reading

CHOICES = ("background", "skip")
_MOST_UNASKED = 0.1  # of the pictures


def settle_unlabelled(reading: Reading, choice: str | None) -> tuple[list[str], list[str]]:
    """The pictures beyond the reading's entries that belong to the set, and all those that are to be skipped."""
    listing, described = reading.listing, {entry.picture for entry in reading.entries}
    folders, learnt = set(map(folder_of, described)), {*reading.splits.get("train", ()), *reading.splits.get("val", ())}
    refused = {bare(stem_of(file)) for file in reading.files} if reading.faults else ()
    more, doubtful = [], described - {entry.picture for entry in reading.entries if entry.labels or entry.said_empty}
    for picture in listing.pictures:
        if picture in described:
            continue
        if (folder_of(picture) not in folders and picture not in learnt) or reading.format == "coco":
            reading.mend("Pictures that the labels do not cover, left out", picture)
        elif bare(picture) in refused:  # A label file that could not be read is not also a missing one.
            more.append(picture)
        elif reading.real_kitti and not choice:
            reading.faults.append(
                f"{listing.root / picture}: it has no label file. Add {stem_of(picture)}.txt, "
                "or give --unlabelled=skip."
            )
        else:
            more.append(picture)
            doubtful.add(picture)
    if all(name_of(file).startswith("_annotations.") for file in reading.files):
        # Roboflow exports a picture with no boxes only if it was marked as empty.
        doubtful = {picture for picture in doubtful if not source_name(listing.root / picture)}

    total = len(described) + len(more)
    if not choice and len(doubtful) > _MOST_UNASKED * total and not reading.faults:
        reading.faults.append(
            f"{listing.root}: {len(doubtful):,} of its {total:,} pictures have no labels, such as {min(doubtful)}. "
            "Give --unlabelled=background if they hold no objects, or --unlabelled=skip if they are not labelled yet."
        )
    else:
        done = "left out" if choice == "skip" else "taken to hold no objects"
        for picture in sorted(doubtful):
            reading.mend(f"Pictures with no labels, {done}", picture)
    return more, sorted(doubtful) if choice == "skip" else []
