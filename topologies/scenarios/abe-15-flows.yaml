description: Fifteen green flows wait less than fifteen Reno flows, and each gets a third of their rate.
policy: abe
duration: 40s
warmup: 5s
traffic:
  - {kind: green, dscp: ef, flows: 15, size: 1000B, rtt: 100ms, stagger: 1s}
  - {kind: tcp, cc: reno, flows: 15, size: 1000B, rtt: 100ms, stagger: 1s, from: h2}
