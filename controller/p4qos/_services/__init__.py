"""The services, one to a folder. docs/new-service.md says what a folder holds."""
