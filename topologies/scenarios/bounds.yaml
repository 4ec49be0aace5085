description: Two classes keep their delay and loss bounds beside a flood that alone would fill the link.
policy:
  link: {rate: 20Mbit, buffer: 200 packets}
  classes:
    voice: {match: {dscp: ef}, max_delay: 8ms, max_loss: 1%}
    video: {match: {dscp: af41}, max_delay: 30ms, max_loss: 2%}
    bulk: {default: true}
duration: 12s
warmup: 2s
traffic:
  - {kind: poisson, dscp: ef, rate: 2Mbit}
  - {kind: poisson, dscp: af41, rate: 5Mbit}
  - {kind: poisson, rate: 20Mbit, from: h2}
