"""Pipelines that join C++ to Beam's other SDKs and runners."""
