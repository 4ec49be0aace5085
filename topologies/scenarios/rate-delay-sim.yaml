description: Rate-Delay under Poisson flows that each ask for too much. 20 R flows and 10 D flows split the link 4 to 1.
policy: rate-delay
duration: 6s
warmup: 2.5s
traffic:
  - {kind: poisson, flows: 20, rate: 100Mbit, size: 1000B}
  - {kind: poisson, dscp: ef, flows: 10, rate: 25Mbit, size: 1000B, from: h2}
