"""The report of an explanation: its numbers in the words and units of a general reader."""
