description: Lab 7. Twelve TCP flows with ECN share 5 Mbit/s.
policy: policy.yaml
duration: 8s
warmup: 4s
traffic:
  - {kind: tcp, flows: 12, cc: reno, ecn: true, size: 500B, rtt: 30ms-60ms, stagger: 500ms}
