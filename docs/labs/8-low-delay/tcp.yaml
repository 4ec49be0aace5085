description: Lab 8, step 7. The same two classes, with senders that slow down when they lose packets.
policy: policy.yaml
duration: 30s
warmup: 10s
traffic:
  - {kind: tcp, dscp: ef, flows: 10, size: 1000B, rtt: 100ms, stagger: 2s}    # quick
  - {kind: tcp, flows: 10, size: 1000B, rtt: 100ms, stagger: 2s, from: h2}    # steady
