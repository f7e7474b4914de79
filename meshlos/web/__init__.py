"""The table-side app."""
