"""The service `abe`: green waits less, and loses more.

Hurley, Le Boudec, Hamdi, Blazevic and Thiran, "The Asymmetric Best-Effort Service" (1999).
"""
