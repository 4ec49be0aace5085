description: Lab 1. Calls, video and a backup offer 16 Mbit/s to a link of 10.
policy: policy.yaml
duration: 4s
warmup: 1s
traffic:
  - {kind: poisson, dscp: ef, rate: 1Mbit, size: 500B}    # voice
  - {kind: poisson, dscp: af41, rate: 10Mbit}             # video
  - {kind: poisson, rate: 5Mbit, from: h2}                # backup
