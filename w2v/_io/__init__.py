"""Private: opening, decoding and safely writing files of any kind."""
