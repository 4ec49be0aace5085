# The saved run in run/ is of this scenario.
$schema: scenario.schema.json
format: 1
name: small
description: A short overload
policy: policy.yaml
topology: topology.yaml
duration: 300ms
warmup: 100ms
seed: 7
control_latency: 1ms
traffic:
  - {kind: cbr, dscp: ef, rate: 100kbit, size: 200B}
  - {kind: poisson, dscp: af41, rate: 400kbit}
  - {kind: cbr, dscp: af21, rate: 1Mbit}
  - {kind: cbr, from: guest, to: server, dscp: ef, rate: 1500kbit}
