"""From checked keys to the model: defaults, references and what depends on several keys."""
