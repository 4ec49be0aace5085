description: The quickstart with open-loop sources at 125 % load, for machines that forbid namespaces.
policy: quickstart
duration: 15s
warmup: 3s
traffic:
  - {kind: poisson, dscp: ef, rate: 2Mbit, size: 1024B}
  - {kind: poisson, dscp: af41, rate: 8Mbit, size: 1024B}
  - {kind: poisson, dscp: af21, rate: 7.5Mbit, size: 1024B}
  - {kind: poisson, from: h2, rate: 7.5Mbit, size: 1024B}
