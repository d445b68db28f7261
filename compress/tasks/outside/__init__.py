"""The tasks of models that other tools made, which come back as drop-ins."""
