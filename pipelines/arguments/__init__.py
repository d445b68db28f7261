"""Opening the models, data and pictures that a command's arguments name."""
