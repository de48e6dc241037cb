"""The published numbers, by the authors' procedure on the authors' data."""
