"""What the two fronts, `mx.nd` and `mx.sym`, have in common. It imports neither."""
