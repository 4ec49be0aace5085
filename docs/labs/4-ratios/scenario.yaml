description: Lab 4. Delay and loss ratios of 2 between three classes, at 135 % load.
policy:
  link: {rate: 10Mbit, buffer: 200 packets}
  interval: 10ms
  classes:
    gold: {match: {dscp: af41}}
    silver: {match: {dscp: af31}, delay: 2x gold, loss: 2x gold}
    bulk: {default: true, delay: 2x silver, loss: 2x silver}
duration: 12s
warmup: 2s
traffic:
  - {kind: poisson, dscp: af41, rate: 4.5Mbit}
  - {kind: poisson, dscp: af31, rate: 4.5Mbit}
  - {kind: poisson, rate: 4.5Mbit, from: h2}
