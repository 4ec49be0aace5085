link: {rate: 10Mbit, buffer: 100 packets}
service: guarantees
classes:
  voice: {match: {dscp: ef}, max_delay: 10ms, max_loss: 1%}
  video: {match: {dscp: af41}, min_rate: 5Mbit}
  backup: {default: true, min_rate: 3.5Mbit}
