"""Private: the driver that turns jobs into trained weights."""
