description: Experiment 1 of Christin and Liebeherr's marking paper. 240 TCP flows with ECN share 10 Mbit/s.
policy:
  link: {rate: 10Mbit, buffer: 150kB}
  service: fifo
  marking: heuristic
  heavy_hitters: {form: serial, stages: 3, buckets: 8, threshold: 25kB, period: 1s}
  classes:
    all: {default: true, max_loss: 0.1%}
duration: 30s
warmup: 10s
traffic:
  - {kind: tcp, flows: 60, ecn: true, size: 500B, rtt: 24ms-180ms, stagger: 5s}
  - {kind: tcp, flows: 180, ecn: true, size: 500B, rtt: 24ms-180ms, stagger: 5s, burst: 300, off: 1s, from: h2}
