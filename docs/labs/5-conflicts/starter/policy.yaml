link: {rate: 10Mbit, buffer: 100 packets}
relax: [ratios, delay, rate, loss]
classes:
  voice: {match: {dscp: ef}, max_delay: 15ms, max_loss: 1%}
  video: {match: {dscp: af41}, min_rate: 5Mbit}
  data: {default: true, min_rate: 6Mbit}
