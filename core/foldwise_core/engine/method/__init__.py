"""The statistics, in NumPy. Start with `paper.py`; docs/method.md numbers the equations and the calibration's steps."""
