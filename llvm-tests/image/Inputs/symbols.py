"""Prints the target and the symbols of the one image in `fatlink inspect --json`."""

import json
import sys

(image,) = json.load(sys.stdin)["files"][0]["modules"][0]["images"]
print(image["arch"], image["undefined"])
for symbol in image["kernels"] + image["variables"]:
    print(symbol["kind"], symbol["name"], symbol.get("arguments", symbol["size"]))
