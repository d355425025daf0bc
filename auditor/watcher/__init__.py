"""Runs the author's script in a child process, and follows which rows reach each fit and score.

It may run in the author's own environment, on Python 3.9 or later. So it imports nothing from the rest of auditor,
needs numpy and no other library that the script does not load, and hands back plain data.
"""
