"""What users write: policies, scenarios and topologies, read, checked and resolved."""
