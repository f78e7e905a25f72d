"""Training with one script on one process or many."""
