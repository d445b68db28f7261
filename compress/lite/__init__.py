"""Writing, reading and running .tflite files."""
