"""The figures of `fsl evaluate`, as text."""

from typing import Any

from fsl.reports.results import with_interval


def format_scores(scores: dict[str, Any]) -> str:
    width = max(map(len, scores["classes"]))
    lines = [f"{'':{width}}  photos  recall   95% interval  precision     F1"]
    row_format = (
        "{photos:6}  {recall:6.1f}  {recall_low:4.1f} to {recall_high:5.1f}  {precision:9.1f}"
        "  {f1:5.1f}"
    )
    lines += [f"{name:{width}}  {row_format.format(**r)}" for name, r in scores["classes"].items()]
    accuracy, macro_f1 = (
        with_interval(scores[key], scores[f"{key}_low"], scores[f"{key}_high"])
        for key in ("accuracy", "macro_f1")
    )
    others = (
        "Weighted F1 {weighted_f1:.1f}, calibration error {calibration_error:.3f}; "
        "{unreadable} unreadable."
    )
    return "\n".join(
        [*lines, "", f"Accuracy {accuracy}, macro F1 {macro_f1}.", others.format(**scores)]
    )


def format_cover_scores(scores: dict[str, Any]) -> str:
    width = max(map(len, scores["classes"]))
    lines = [f"{'':{width}}    IoU  true share  predicted  error in a frame's share"]
    row_format = "{iou:5.1f}  {share:10.1f}  {predicted_share:9.1f}  {share_error:24.1f}"
    lines += [f"{name:{width}}  {row_format.format(**r)}" for name, r in scores["classes"].items()]
    overall = (
        "mIoU {miou:.1f} and accuracy {accuracy:.1f} on {frames:,} frame(s); "
        "{unreadable} unreadable.\nLeft out {left_out:.1f} % of the pixels, which have no class."
    )
    return "\n".join([*lines, "", overall.format(**scores)])


def score_cautions(scores: dict[str, Any]) -> list[str]:
    cautions = list(scores["cautions"])
    if seen := scores["seen_in_training"]:
        cautions.append(
            f"The model learned from {seen:,} of these photos or from copies of them, "
            "which flatters it."
        )
    if scores["accuracy"] <= scores.get("commonest_share", 100) < 100:
        cautions.append(
            "On these photos, the model is no better than always guessing the commonest class, "
            f"which is right for {scores['commonest_share']:.1f} %."
        )
    return cautions
