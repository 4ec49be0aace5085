"""The keys of each kind of file. The JSON Schemas and the reference tables are made from these."""
