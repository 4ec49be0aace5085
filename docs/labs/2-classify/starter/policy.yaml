link: {rate: 10Mbit, buffer: 100 packets}
service: fifo
classes:
  voice: {match: {dscp: ef}, max_delay: 10ms, max_loss: 1%}
  video: {match: {dscp: af41}, min_rate: 4Mbit}
  backup: {match: {dport: 8730}}
  rest: {default: true}
