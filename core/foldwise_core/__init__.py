"""The statistics and the reader. No web, queue or database; importing this package loads nothing heavy."""

__version__ = "0.3.0"
