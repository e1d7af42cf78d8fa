"""What an answer of `check` is worth, beside the real run."""

HEALTHY = {"runs", "reaches the GPU"}


def score(truth, answer):
    if truth == "not shown":
        return "not shown"
    if answer == "unknown":
        return "unknown"
    if truth in HEALTHY:
        return "right" if answer == "ok" else "false alarm"
    return "miss" if answer == "ok" else "right"
