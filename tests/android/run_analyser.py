"""Runs under an older TensorFlow's interpreter: prints its analyser's report on each .tflite file, as JSON.

Only the analyser's own library is loaded, so that environment needs none of TensorFlow's dependencies.
"""

import importlib
import importlib.util
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    package = Path(importlib.util.find_spec("tensorflow").origin).parent
    sys.path.append(str(package / "lite" / "python" / "analyzer_wrapper"))
    analyse = importlib.import_module("_pywrap_analyzer_wrapper").ModelAnalyzer
    print(json.dumps([analyse(path, True, True) for path in sys.argv[1:]]))
