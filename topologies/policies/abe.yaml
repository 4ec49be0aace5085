# Asymmetric best effort, where green waits less and a blue flow gets three times the rate of a green one.
# RED starts later and rises more gently than that of Hurley et al. (from 0 packets, max_p 0.2), under which a host's
# own bursts cause drops, and green's losses come in clusters.
link: {rate: 10Mbit, buffer: 60 packets}
service: abe
abe: {green: green, beta: 3, blue_offset: 200ms, rtt: 100ms}
red: {thresholds: [5%, 66.7%], max_p: 0.05, weight: 0.02}
classes:
  green: {match: {dscp: ef}}
  blue: {default: true}
