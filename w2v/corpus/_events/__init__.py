"""Logs of events and files of baskets as a corpus."""
