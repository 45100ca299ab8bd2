"""The names that `scale=` takes. Importing this loads nothing else."""

SCALES = ("auto", "none", "standard", "minmax", "robust", "log")
