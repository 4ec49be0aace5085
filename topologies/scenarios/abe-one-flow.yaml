description: One green flow waits less than one Reno flow, and gets a third of its rate.
policy: abe
duration: 40s
warmup: 5s
traffic:
  - {kind: green, dscp: ef, size: 1000B, rtt: 100ms}
  - {kind: tcp, cc: reno, size: 1000B, rtt: 100ms, from: h2}
