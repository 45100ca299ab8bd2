"""What `peakwise stream` does once its options are checked: batches, labelling, checkpoints."""
