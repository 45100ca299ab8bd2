"""What every method's labels have in common."""

NOISE = -1  # the label of a row that is in no cluster
