"""A module for each framework, which only that framework's worker process imports.

Each defines `VERSION` and a class `Training(workload, mode)` with two methods: `step()` starts one
step, and `finish()` waits for all of them and returns the last one's mean loss.
"""
