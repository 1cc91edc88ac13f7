"""From predictions to losses and scores."""
