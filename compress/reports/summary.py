"""The few sentences that a report opens with."""

from statistics import mean

from compress.lite.runtimes import RUNTIME_DOWNLOADS
from compress.metrics.agreement import SURE
from compress.reports.tables import BASELINES, Row, as_text, baseline_of, interval, kb, models_table, named, smaller_by

_METRICS = {
    "kitti_ap11": "mAP is KITTI's AP at 11 recall points, averaged over classes and difficulties.",
    "voc_ap": "mAP is AP at IoU 0.5 by VOC's rules over all recall points, averaged over classes.",
    "top1": "Top-1 is the share of them whose best class is the one that their folder names.",
    "agreement": "They have no labels, so nothing here says how often the original is right.",
}
INTERVALS = (
    "The interval shows how far the difference would move with other pictures like these, by a paired bootstrap. "
    "If it holds 0, these pictures cannot tell the two models apart."
)


def headline(report: Row) -> list[str]:
    """The chosen model, what it costs, and any budget that it misses. With advice from the run, that comes first."""
    chosen, baseline = named(report["models"], report["chosen"]), baseline_of(report["models"])
    if chosen is None:
        return []
    advice = report.get("advice", [])
    sizes = f"a {kb(chosen['download_bytes'])} download, {kb(chosen['bytes'])} on disk"
    lines = [*advice, f"As it stands, {chosen['file']} is {sizes}."] if advice else [f"Ship {chosen['file']}: {sizes}."]
    if baseline and baseline is not chosen:
        lines += _against(chosen, baseline)
    elif chosen.get("map") is not None:
        lines.append(f"It scores {chosen['map']:.1f} mAP.")
    if "threshold" in chosen:
        lines.append(f"For the best F1, keep detections that score at least {chosen['threshold']:g}.")
    return lines + report.get("missed", [])


def _against(row: Row, baseline: Row) -> list[str]:
    other = BASELINES[baseline["name"]]
    download, disk = (smaller_by(row, baseline, key) for key in ("download_bytes", "bytes"))
    lines = [f"That is {download:.1f} times smaller than {other} as a download, and {disk:.1f} times on disk."]
    if row.get("map") is not None and baseline.get("map") is not None:
        lines.append(f"It scores {row['map']:.1f} mAP, and {other} {baseline['map']:.1f}.")
        if gap := row.get("map_difference"):
            lines.append(f"The difference is {gap['value']:+.2f}, with a 95% interval of {interval(gap)}.")
        lost = {name: _class_ap(baseline["ap"][name]) - _class_ap(ap) for name, ap in row["ap"].items()}
        worst = max(lost, key=lost.__getitem__)
        lines.append(f"{worst} lost most: {lost[worst]:.1f} points." if lost[worst] > 0 else "No class lost AP.")
    if "top1" in row:
        lines.append(f"Its top-1 is {row['top1']:.1f}%, and that of {other} {baseline['top1']:.1f}%.")
    if "agreement" in row:
        lines.append(f"Its agreement with {other} is {row['agreement']:.1f}%.")
    if row.get("sure_score", SURE) < SURE:
        lines.append(
            f"The original finds little in these pictures, so that counts its guesses down to {row['sure_score']:.2f}. "
            "Pictures more like the app's give a truer figure, and a better model."
        )
    return lines


def as_lines(report: Row) -> str:
    """The models' table, and what it was measured on."""
    return "\n".join([as_text(models_table(report["models"])), "", *method(report)])


def scoring(data: Row) -> list[str]:
    """The pictures that were scored, and the metric."""
    lines = []
    if data.get("generated"):
        lines.append("The data is generated: simple drawn scenes, which say nothing of accuracy on photographs.")
    lines.append(
        f"Each file was run on {data['images']:,} pictures of {data['name']}'s {data['split']} split. "
        f"{_METRICS[data['metric']]}"
    )
    if meaning := data.get("agreement"):
        lines.append(f"Agreement is {meaning}.")
    if scarce := data.get("scarce_classes"):
        lines.append(
            f"These pictures hold too few of {', '.join(scarce)} for even a perfect detector to score 100: "
            "KITTI's AP needs 41 objects of a class at each difficulty."
        )
    return lines


def method(report: Row) -> list[str]:
    """What the figures were measured on."""
    lines = scoring(report["data"]) if report["data"] else []
    lines.append(f"Latency is the median on {report['machine']} with {report['threads']} threads, not on a phone.")
    if report["chosen"]:
        lines.append(RUNTIME_DOWNLOADS)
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
