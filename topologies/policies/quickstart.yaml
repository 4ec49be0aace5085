# Bounds for voice, a floor for video, and ratios between the two classes that share the rest.
link: {rate: 20Mbit, buffer: 200 packets}
interval: 10ms  # twice the default, which leaves BMv2 room on two cores
classes:
  voice: {match: {dscp: ef}, max_delay: 8ms, max_loss: 1%}
  video: {match: {dscp: af41}, min_rate: 7Mbit}
  web: {match: {dscp: af21}}
  bulk: {default: true, delay: 2x web, loss: 2x web}
