"""Printable cards and boards, and lens profiles."""
