"""From a scan file to a scene."""
