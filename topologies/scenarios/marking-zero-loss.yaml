description: ECN marks keep 60 TCP flows from losing packets, with a full link and a short queue.
policy:
  link: {rate: 10Mbit, buffer: 150kB}
  service: fifo
  marking: heuristic
  heavy_hitters: {form: serial, stages: 3, buckets: 8, threshold: 25kB, period: 1s}
  classes:
    all: {default: true, max_loss: 0.01%}
duration: 40s
warmup: 10s
traffic:
  - {kind: tcp, flows: 15, ecn: true, size: 500B, rtt: 24ms-180ms, stagger: 5s}
  - {kind: tcp, flows: 45, ecn: true, size: 500B, rtt: 24ms-180ms, stagger: 5s, burst: 300, off: 1s, from: h2}
