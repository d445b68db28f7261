"""Train, compress, export and score small object detectors."""
