"""The user's rows, and the features that their columns form."""
