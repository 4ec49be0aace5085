description: Lab 3. Two classes with a delay and a loss ratio, at 140 % load.
policy:
  link: {rate: 10Mbit, buffer: 100 packets}
  classes:
    gold: {match: {dscp: af41}}
    bulk: {default: true, delay: 3x gold, loss: 2x gold}
duration: 4s
warmup: 1s
traffic:
  - {kind: poisson, dscp: af41, rate: 7Mbit}
  - {kind: poisson, rate: 7Mbit, from: h2}
