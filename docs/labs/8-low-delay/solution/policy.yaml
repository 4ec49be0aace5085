link: {rate: 10Mbit, buffer: 150 packets}
service: random-drop
abe: {green: quick, beta: 2, blue_offset: 200ms}
rate-delay: {delay_class: quick, k: 1.5, max_delay: 20ms}
random-drop: {scheduler: wfq}
classes:
  quick: {match: {dscp: ef}, weight: 2, thresholds: [3%, 7%]}
  steady: {default: true, weight: 3, thresholds: [30%, 60%]}
