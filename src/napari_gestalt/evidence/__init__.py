"""Geiger's e(k): maps of foreground and borders, from whatever shows them."""
