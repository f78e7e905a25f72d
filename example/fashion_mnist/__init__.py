"""The parts of train_fashion_mnist.py."""
