"""Prints scores as Markdown tables."""

from sklearn.metrics import adjusted_rand_score


def print_row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def print_head(*names):
    print()
    print_row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")


def ari(truth, labels):
    return adjusted_rand_score(truth[truth >= 0], labels[truth >= 0])
