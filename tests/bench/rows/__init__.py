"""Each file here has a list, ROWS. ../README.md says how to add one."""
