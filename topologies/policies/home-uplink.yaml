description: The upstream of a slow VDSL line, with PPPoE.
link: {rate: 4Mbit, buffer: 150ms, framing: pppoe-ptm}
classes:
  calls: {match: {dscp: ef}, max_delay: 15ms, max_loss: 1%, max_rate: 15%}
  # A download cannot take the games' place by using their port: what is beyond their ceiling is ordinary traffic.
  games: {match: {proto: udp, dport: [3074, 27000-27100]}, max_delay: 20ms, max_loss: 1%, max_rate: 15%, exceed: web}
  backup: {match: {dscp: [cs1, le]}, weight: 1, max_rate: 50%}
  web: {default: true, weight: 4}
