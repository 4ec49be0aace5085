link: {rate: 10Mbit, buffer: 150 packets}
service: random-drop
abe: {green: quick, beta: 1, blue_offset: 10ms}
rate-delay: {delay_class: quick, k: 1, max_delay: 100ms}
random-drop: {scheduler: wfq}
classes:
  quick: {match: {dscp: ef}, weight: 1, thresholds: [30%, 60%]}
  steady: {default: true, weight: 1, thresholds: [30%, 60%]}
