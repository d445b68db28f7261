import compress.system.framework  # noqa: F401  Before TFMOT imports TensorFlow, so that the peers run with our settings.
