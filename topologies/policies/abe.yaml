# Asymmetric best effort, with the settings of Hurley et al. Green waits less, and a blue flow gets three times
# the rate of a green one.
link: {rate: 10Mbit, buffer: 60 packets}
service: abe
abe: {green: green, beta: 3, blue_offset: 200ms, rtt: 100ms}
red: {thresholds: [0%, 66.7%], max_p: 0.2, weight: 0.02}
classes:
  green: {match: {dscp: ef}}
  blue: {default: true}
