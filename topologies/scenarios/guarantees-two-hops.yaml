description: Experiment 2 of the guarantees paper. Bursts of UDP and 54 TCP flows cross two 100 Mbit/s bottlenecks.
policy:
  link: {rate: 100Mbit, buffer: 200 packets}
  interval: 10ms
  classes:
    class1: {match: {dscp: 1}, max_delay: 8ms, max_loss: 1%}
    class2: {match: {dscp: 2}, min_rate: 35Mbit}
    class3: {match: {dscp: 3}, delay: 2x class2, loss: 2x class2}
    class4: {default: true, delay: 2x class3, loss: 2x class3}
topology:
  hosts: [h1, h2, h3, h4, h5]
  switches: [s1, s2]
  links: [[h1, "s1:1"], [h2, "s1:2"], ["s1:3", "s2:1"], [h3, "s2:2"], ["s2:3", h4], ["s2:4", h5]]
  managed: ["s1:3", "s2:3"]
duration: 30s
warmup: 3s
traffic:
  # Across both bottlenecks.
  - {kind: onoff, from: h1, to: h4, dscp: 1, flows: 6, burst: 20, off: 150ms, size: 1024B}
  - {kind: tcp, from: h1, to: h4, dscp: 2, flows: 6, size: 1024B, stagger: 0.5s}
  - {kind: tcp, from: h1, to: h4, dscp: 3, flows: 6, size: 1024B, stagger: 0.5s}
  - {kind: tcp, from: h1, to: h4, dscp: 4, flows: 6, size: 1024B, stagger: 0.5s}
  # Across the first.
  - {kind: onoff, from: h2, to: h5, dscp: 1, flows: 6, burst: 20, off: 150ms, size: 1024B}
  - {kind: tcp, from: h2, to: h5, dscp: 2, flows: 6, size: 1024B, stagger: 0.5s}
  - {kind: tcp, from: h2, to: h5, dscp: 3, flows: 6, size: 1024B, stagger: 0.5s}
  - {kind: tcp, from: h2, to: h5, dscp: 4, flows: 6, size: 1024B, stagger: 0.5s}
  # Across the second.
  - {kind: onoff, from: h3, to: h4, dscp: 1, flows: 6, burst: 20, off: 150ms, size: 1024B}
  - {kind: tcp, from: h3, to: h4, dscp: 2, flows: 6, size: 1024B, stagger: 0.5s}
  - {kind: tcp, from: h3, to: h4, dscp: 3, flows: 6, size: 1024B, stagger: 0.5s}
  - {kind: tcp, from: h3, to: h4, dscp: 4, flows: 6, size: 1024B, stagger: 0.5s}
