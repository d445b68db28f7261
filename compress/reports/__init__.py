"""What a report says of .tflite files: its figures, sentences, tables and pages."""
