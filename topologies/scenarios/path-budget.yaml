description: >-
  Calls cross three hops within 15 ms in all. More of their class joins them, first at s1 and then
  at s3, and the budget follows. Equal parts of 5 ms would not hold.
policy:
  link: {rate: 10Mbit, buffer: 100 packets}
  classes:
    calls: {match: {dscp: af41}, max_path_delay: 15ms, max_path_loss: 1%}
    bulk: {default: true}
topology:
  hosts: [a, b, c, d, e, f]
  switches: [s1, s2, s3, s4]
  links:
    - [a, "s1:1"]
    - {from: "s1:2", to: "s2:1", delay: 10ms}
    - {from: "s2:2", to: "s3:1", delay: 10ms}
    - ["s3:2", "s4:1"]
    - ["s4:2", b]
    - [c, "s1:3"]
    - ["s2:3", d]
    - [e, "s3:3"]
    - ["s4:3", f]
  managed: ["s1:2", "s2:2", "s3:2"]
duration: 12s
warmup: 2s
traffic:
  # Across all three.
  - {kind: poisson, from: a, to: b, dscp: af41, rate: 1Mbit, size: 300B}
  - {kind: poisson, from: a, to: b, rate: 11Mbit, size: 1514B}
  # Across the first, and later across the last.
  - {kind: poisson, from: c, to: d, dscp: af41, rate: 6Mbit, size: 1024B, stop: 6s}
  - {kind: poisson, from: e, to: f, dscp: af41, rate: 6Mbit, size: 1024B, start: 6s}
