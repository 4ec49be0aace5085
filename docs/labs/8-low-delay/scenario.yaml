description: Lab 8. Two classes of twenty flows each offer the same load, together 120 % of the link.
policy: policy.yaml
duration: 5s
warmup: 2s
traffic:
  - {kind: poisson, dscp: ef, flows: 20, rate: 6Mbit}    # quick
  - {kind: poisson, flows: 20, rate: 6Mbit, from: h2}    # steady
