"""Beam's own tests, imported from the installed package and run through `joist serve`."""
