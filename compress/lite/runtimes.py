"""What each Android runtime adds to an app's download for arm64, beside the model."""

DOWNLOAD_BYTES = {
    "LiteRT": 2_000_000,  # version 1.4, from other developers' published figures
    "builtin": 65_000,  # at most, deflated. A test holds all the code in a real camera APK to this.
}

RUNTIME_DOWNLOADS = (
    f"The runtime comes on top, for each processor type: about {DOWNLOAD_BYTES['LiteRT'] // 10**6} MB for LiteRT, or "
    f"under {DOWNLOAD_BYTES['builtin'] // 1000} KB for the builtin one, which runs squeezedet's own int8 files."
)
