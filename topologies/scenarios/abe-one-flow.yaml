description: One green flow waits less than one Reno flow, and gets a third of its rate.
policy: abe
duration: 160s  # blue loses a packet only about every 6 s
warmup: 30s  # green starts from one packet, and takes this long to reach its share
traffic:
  - {kind: green, dscp: ef, size: 1000B, rtt: 100ms}
  - {kind: tcp, cc: reno, size: 1000B, rtt: 100ms, from: h2}
