"""Findings as text, JSON, CSV, pictures and HTML."""
