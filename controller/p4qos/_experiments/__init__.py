"""Work made of several runs: comparisons, sweeps, benchmarks, the papers' experiments, the course."""
