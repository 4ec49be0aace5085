description: Lab 2. The phone is h1. Host h2 marks its traffic as it likes.
policy: policy.yaml
duration: 3s
warmup: 1s
traffic:
  - {kind: poisson, dscp: ef, rate: 500kbit, size: 500B}                # a call
  - {kind: poisson, dport: 5060, rate: 100kbit, size: 500B, from: h2}   # its signalling
  - {kind: poisson, dscp: af42, rate: 3Mbit}                            # video
  - {kind: poisson, dscp: af41, dport: 8731, rate: 5Mbit, from: h2}     # a backup that poses as video
  - {kind: poisson, dscp: ef, rate: 12Mbit, from: h2}                   # a download that poses as a call
