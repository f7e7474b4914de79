"""Tables whose every measure is known, and simulated captures of them."""
