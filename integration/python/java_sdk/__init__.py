"""Beam's stock Java SDK on Joist."""
