description: Lab 6. Twelve large flows among 1,500 small ones. Their DSCP tells you, but not the filter, which is which.
policy: policy.yaml
duration: 4s
warmup: 1s
traffic:
  - {kind: poisson, dscp: af11, flows: 12, rate: 6Mbit, size: 1000B}    # 62 kB/s each
  - {kind: poisson, flows: 1500, rate: 6Mbit, size: 500B, from: h2}     # 0.5 kB/s each
