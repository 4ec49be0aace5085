description: Lab 9, from step 5. The same traffic, and a sender that sets ECT(1) and ignores every mark.
policy: policy.yaml
duration: 6s
warmup: 3s
traffic:
  - {kind: poisson, dscp: ef, rate: 200kbit, size: 200B}                # call
  - {kind: tcp, dscp: af41, cc: prague, rtt: 25ms}                      # game
  - {kind: tcp, flows: 4, cc: cubic, rtt: 25ms, stagger: 1s, from: h2}  # rest
  - {kind: poisson, ecn: ect1, rate: 50Mbit, size: 1500B, start: 2s}    # rest
