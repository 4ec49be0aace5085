# Asymmetric best effort, where green waits less and a blue flow gets three times the rate of a green one.
# The settings are those of Hurley et al., except that RED starts at 3 packets, not 0: real hosts send in bursts.
link: {rate: 10Mbit, buffer: 60 packets}
service: abe
abe: {green: green, beta: 3, blue_offset: 200ms, rtt: 100ms}
red: {thresholds: [5%, 66.7%], max_p: 0.2, weight: 0.02}
classes:
  green: {match: {dscp: ef}}
  blue: {default: true}
