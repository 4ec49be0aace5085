# Senders choose. A flow in `rate` gets twice the rate of one in `delay`, and no packet of `delay` waits over 10 ms.
link: {rate: 100Mbit, buffer: 250ms}
interval: 20ms
service: rate-delay
rate-delay: {delay_class: delay, k: 2, max_delay: 10ms}
classes:
  delay: {match: {dscp: ef}}
  rate: {default: true}
