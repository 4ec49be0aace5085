link: {rate: 5Mbit, buffer: 60kB}
service: fifo
marking: heuristic
heavy_hitters: {stages: 3, buckets: 64, threshold: 5kB, period: 500ms}
red: {thresholds: [25%, 50%], max_p: 0.1, ecn: true}
pi: {flows: 12, rtt: 100ms, ecn: true}
classes:
  all: {default: true, max_loss: 0.1%}
