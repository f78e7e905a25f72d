"""The parts of the language model's trainer."""
