"""The controller's side of the heavy-hitter filter: which flows are tracked, and what is known of them."""
