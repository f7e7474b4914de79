"""A sheet of marks that can be written as PNG, JPEG or SVG."""
