description: Lab 5. For two seconds, voice sends more than the floors leave for it.
policy: policy.yaml
duration: 5s
warmup: 1s
traffic:
  - {kind: poisson, dscp: ef, rate: 1.5Mbit, size: 500B}                      # voice
  - {kind: poisson, dscp: af41, rate: 7Mbit}                                  # video
  - {kind: poisson, rate: 4Mbit, from: h2}                                    # data
  - {kind: poisson, dscp: ef, rate: 4Mbit, size: 500B, start: 2s, stop: 4s}   # the surge
