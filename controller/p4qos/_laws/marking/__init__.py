"""ECN marking from projected TCP arrivals (Christin and Liebeherr, 2003). It runs beside any service."""
