description: Four Assured Forwarding classes, each with its three drop precedences in equal parts, at 160 % load.
policy: assured-forwarding
duration: 15s
warmup: 3s
traffic:
  - {kind: poisson, dscp: af41, rate: 3Mbit}
  - {kind: poisson, dscp: af42, rate: 3Mbit}
  - {kind: poisson, dscp: af43, rate: 3Mbit}
  - {kind: poisson, dscp: af31, rate: 2.5Mbit}
  - {kind: poisson, dscp: af32, rate: 2.5Mbit}
  - {kind: poisson, dscp: af33, rate: 2.5Mbit}
  - {kind: poisson, dscp: af21, rate: 2Mbit}
  - {kind: poisson, dscp: af22, rate: 2Mbit}
  - {kind: poisson, dscp: af23, rate: 2Mbit}
  - {kind: poisson, dscp: af11, rate: 1.5Mbit}
  - {kind: poisson, dscp: af12, rate: 1.5Mbit}
  - {kind: poisson, dscp: af13, rate: 1.5Mbit}
  - {kind: poisson, from: h2, rate: 5Mbit}
