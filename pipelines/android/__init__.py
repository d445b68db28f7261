"""Android projects and phones."""
