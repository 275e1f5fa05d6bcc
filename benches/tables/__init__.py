"""What `quality.py` measures: outliers, samples and fills."""
