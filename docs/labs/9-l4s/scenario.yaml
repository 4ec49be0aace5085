description: Lab 9. A call, a game that uses L4S, and four downloads share 40 Mbit/s.
policy: policy.yaml
duration: 12s
warmup: 4s
traffic:
  - {kind: poisson, dscp: ef, rate: 200kbit, size: 200B}                # call
  - {kind: tcp, dscp: af41, cc: prague, rtt: 25ms}                      # game
  - {kind: tcp, flows: 4, cc: cubic, rtt: 25ms, stagger: 1s, from: h2}  # rest
