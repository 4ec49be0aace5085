"""The feedback laws. Each is a pure step from a sample to a decision."""
