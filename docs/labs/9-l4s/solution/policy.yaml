link: {rate: 40Mbit, buffer: 300 packets}
service: dualpi2
dualpi2: {target: 4ms, coupling: 1}
classes:
  call: {match: {dscp: ef}, max_delay: 15ms, max_loss: 1%}
  game: {match: {dscp: af41}, min_rate: 10Mbit}
  rest: {default: true}
