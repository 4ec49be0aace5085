"""Drives switches over P4Runtime. Protobuf and gRPC stay in this package."""
