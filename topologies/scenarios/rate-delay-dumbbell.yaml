description: Experiment A1 of Podlesny and Gorinsky. 100 TCP flows choose rate and 100 choose low delay.
policy: rate-delay
duration: 15s
warmup: 5s
traffic:
  - {kind: tcp, flows: 100, size: 1000B, rtt: 104ms-300ms, stagger: 1s}
  - {kind: tcp, flows: 100, size: 1000B, rtt: 104ms-300ms, stagger: 1s, dscp: ef, from: h2}
