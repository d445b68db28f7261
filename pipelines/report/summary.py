"""The few sentences that a report opens with."""

from statistics import mean

from pipelines.report.tables import Row, kb, named

_METRICS = {
    "kitti_ap11": "KITTI's AP at 11 recall points, averaged over classes and difficulties",
    "voc_ap": "AP at IoU 0.5 by VOC's rules over all recall points, averaged over classes",
}


def headline(report: Row) -> list[str]:
    """The chosen model, what it costs, and any budget that it misses."""
    chosen, full = named(report["models"], report["chosen"]), named(report["models"], "float")
    if chosen is None:
        return []
    lines = [f"Ship {chosen['file']}: a {kb(chosen['download_bytes'])} download, {kb(chosen['bytes'])} on disk."]
    if full and full is not chosen:
        lines.append(f"That is {full['bytes'] / chosen['download_bytes']:.1f} times smaller than the float model.")
        if "map" in chosen:
            lines.append(f"It scores {chosen['map']:.1f} mAP, and the float model {full['map']:.1f}.")
            lost = {name: _class_ap(full["ap"][name]) - _class_ap(ap) for name, ap in chosen["ap"].items()}
            worst = max(lost, key=lost.__getitem__)
            lines.append(f"{worst} lost most: {lost[worst]:.1f} points." if lost[worst] > 0 else "No class lost AP.")
    elif "map" in chosen:
        lines.append(f"It scores {chosen['map']:.1f} mAP.")
    return lines + report.get("missed", [])


def method(report: Row) -> list[str]:
    """What the figures were measured on."""
    lines = []
    if data := report["data"]:
        if data.get("generated"):
            lines.append("The data is generated: simple drawn scenes, which say nothing of accuracy on photographs.")
        lines.append(
            f"Each file was run on the {data['images']:,} pictures of {data['name']}'s {data['split']} split. "
            f"mAP is {_METRICS[data['metric']]}."
        )
    lines.append(f"Latency is the median on {report['machine']} with {report['threads']} threads, not on a phone.")
    if model := report.get("model"):
        anchors = ", ".join(f"{width:g}×{height:g}" for width, height in model["anchors"])
        lines.append(
            f"The model is {model['model']} with a {'×'.join(map(str, model['input_size']))} input and the anchors "
            f"{anchors}. Licence of the weights: {model['licence'].rstrip('.')}."
        )
    if crop := report.get("crop_size"):
        lines.append(f"Training pictures were {crop[0]}×{crop[1]}.")
    return lines + report.get("notes", [])


def _class_ap(ap: dict[str, float] | float) -> float:
    return mean(ap.values()) if isinstance(ap, dict) else ap
