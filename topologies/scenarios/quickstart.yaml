description: Linux TCP and UDP in four classes overload a 20 Mbit/s link.
policy: quickstart
duration: 15s
warmup: 3s
traffic:
  - {kind: poisson, dscp: ef, rate: 2Mbit, size: 1024B}
  - {kind: tcp, dscp: af41, flows: 4, rtt: 20ms}
  # UDP beside the TCP keeps both classes of the ratios backlogged, with enough drops to judge the loss ratio.
  - {kind: tcp, dscp: af21, flows: 6, rtt: 20ms}
  - {kind: poisson, dscp: af21, rate: 4Mbit, size: 1514B}
  - {kind: tcp, from: h2, flows: 6, rtt: 20ms}
  - {kind: poisson, from: h2, rate: 4Mbit, size: 1514B}
