link: {rate: 40Mbit, buffer: 300 packets}
service: dualpi2
dualpi2: {target: 15ms, coupling: 2}
classes:
  call: {match: {dscp: ef}}
  game: {match: {dscp: af41}}
  rest: {default: true}
