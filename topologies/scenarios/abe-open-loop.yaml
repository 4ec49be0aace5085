description: Asymmetric best effort at 110 % load from sources that ignore loss. Green waits less and loses more.
policy: abe
duration: 20s
warmup: 2s
traffic:
  - {kind: poisson, dscp: ef, rate: 3Mbit, size: 1000B}
  - {kind: poisson, rate: 8Mbit, size: 1000B, from: h2}
