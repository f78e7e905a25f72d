"""The parts of train_fashion_mnist.py."""


class TrainingError(Exception):
    """A problem that the user can fix, and that needs no traceback."""
