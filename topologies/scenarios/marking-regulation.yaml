description: Experiment 2 of Christin and Liebeherr's marking paper. Marks keep four classes' guarantees feasible.
policy:
  link: {rate: 45Mbit, buffer: 250kB}
  marking: heuristic
  heavy_hitters: {form: serial, stages: 3, buckets: 8, threshold: 25kB, period: 100ms}
  classes:
    class1: {match: {dscp: 1}, max_delay: 10ms, max_loss: 1%, min_rate: 5Mbit}
    class2: {match: {dscp: 2}}
    class3: {match: {dscp: 3}, delay: 4x class2, loss: 2x class2}
    class4: {default: true, delay: 4x class3, loss: 2x class3}
duration: 30s
warmup: 5s
traffic:
  - {kind: tcp, dscp: 1, flows: 3, ecn: true, size: 500B, rtt: 44ms}
  - {kind: tcp, dscp: 1, flows: 5, ecn: true, size: 500B, rtt: 44ms-80ms, burst: 300, off: 1s, from: h2}
  - {kind: tcp, dscp: 2, flows: 3, ecn: true, size: 500B, rtt: 44ms}
  - {kind: tcp, dscp: 2, flows: 10, ecn: true, size: 500B, rtt: 44ms-80ms, burst: 300, off: 1s, from: h2}
  - {kind: tcp, dscp: 3, flows: 3, ecn: true, size: 500B, rtt: 44ms}
  - {kind: tcp, dscp: 3, flows: 15, ecn: true, size: 500B, rtt: 44ms-80ms, burst: 300, off: 1s, from: h2}
  - {kind: tcp, dscp: 4, flows: 3, ecn: true, size: 500B, rtt: 44ms}
  - {kind: tcp, dscp: 4, flows: 20, ecn: true, size: 500B, rtt: 44ms-80ms, burst: 300, off: 1s, from: h2}
