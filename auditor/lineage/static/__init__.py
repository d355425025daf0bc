"""An abstract interpreter that does taint analysis on a training script, which it never runs.

A value is known by the rows that it holds and by its taints: what was learned, from which rows, on the way to it.
Branches are joined and loops are followed twice. It is unsound where docs/scan.md says so.
"""
