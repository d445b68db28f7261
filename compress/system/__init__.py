"""What the library needs of the machine: files, TensorFlow, and quiet from native code."""
