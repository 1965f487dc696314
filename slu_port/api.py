"""The verbs of the Python API that join several layers."""
