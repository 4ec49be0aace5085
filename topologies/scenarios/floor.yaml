description: Video keeps its floor of 12 Mbit/s, where one FIFO would give it about 8.
policy:
  link: {rate: 20Mbit, buffer: 200 packets}
  classes:
    video: {match: {dscp: af41}, min_rate: 12Mbit}
    bulk: {default: true}
duration: 12s
warmup: 2s
traffic:
  - {kind: poisson, dscp: af41, rate: 14Mbit}
  - {kind: poisson, rate: 21Mbit, from: h2}
