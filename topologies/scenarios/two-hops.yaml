description: One policy on two bottlenecks in a row, each at 125 % load with its own cross traffic.
policy:
  link: {rate: 10Mbit, buffer: 100 packets}
  classes:
    voice: {match: {dscp: ef}, max_delay: 12ms, max_loss: 1%}
    web: {match: {dscp: af21}}
    bulk: {default: true, delay: 2x web, loss: 2x web}
topology: line
duration: 15s
warmup: 3s
traffic:
  # Across both.
  - {kind: poisson, from: h1, to: h4, dscp: ef, rate: 1Mbit}
  - {kind: poisson, from: h1, to: h4, dscp: af21, rate: 2.5Mbit}
  - {kind: poisson, from: h1, to: h4, rate: 2.5Mbit}
  # Across the first.
  - {kind: poisson, from: h2, to: h5, dscp: af21, rate: 3.25Mbit}
  - {kind: poisson, from: h2, to: h5, rate: 3.25Mbit}
  # Across the second, where they also make up for what the first has dropped.
  - {kind: poisson, from: h3, to: h6, dscp: af21, rate: 3.8Mbit}
  - {kind: poisson, from: h3, to: h6, rate: 3.8Mbit}
