"""The ways in. They reach methods only by registered name."""
