description: Delay and loss ratios of 2 between four classes, at 120 % load.
policy: ratios
duration: 20s
warmup: 2s
traffic:
  - {kind: poisson, dscp: af41, rate: 6Mbit}
  - {kind: poisson, dscp: af31, rate: 6Mbit}
  - {kind: poisson, dscp: af21, rate: 6Mbit, from: h2}
  - {kind: poisson, rate: 6Mbit, from: h2}
