"""What `squeezedet run` adds to the pipeline: a folder, progress and a report."""
