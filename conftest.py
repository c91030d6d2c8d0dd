"""The environment that every test's child processes inherit."""

import os

# Unbuffered, print() writes each of its arguments apart, so processes that share a log tear each
# other's lines. It would also hide a flush that is missing.
os.environ.pop("PYTHONUNBUFFERED", None)
