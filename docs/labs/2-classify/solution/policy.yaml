link: {rate: 10Mbit, buffer: 100 packets}
service: guarantees
classes:
  voice:
    match:
      - {dscp: ef, src: 10.0.0.1}
      - {proto: udp, dport: 5060}
    max_delay: 10ms
    max_loss: 1%
  backup: {match: {dport: 8730-8739}}
  video: {match: {dscp: [af41, af42, af43]}, min_rate: 4Mbit}
  rest: {default: true}
