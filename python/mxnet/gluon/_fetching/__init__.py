"""Fetching the files of data sets and published models."""
