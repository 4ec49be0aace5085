description: Podlesny and Gorinsky's telephony experiment. 100 calls share a link with 100 TCP flows and web traffic.
policy:
  link: {rate: 100Mbit, buffer: 250ms}
  interval: 20ms
  service: rate-delay
  rate-delay: {delay_class: delay, k: 2, max_delay: 50ms}
  classes:
    delay: {match: {dscp: ef}}
    rate: {default: true}
duration: 15s
warmup: 5s
traffic:
  - {kind: tcp, flows: 100, size: 1000B, rtt: 24ms-300ms, stagger: 1s}
  - {kind: voip, flows: 100, codec: amr, jitter_buffer: 60ms, rtt: 150ms, stagger: 1s, dscp: ef, from: h2}
  - {kind: web, arrivals: 50/s, size: 1000B, rtt: 24ms-300ms}
  - {kind: web, arrivals: 50/s, size: 1000B, rtt: 24ms-300ms, dscp: ef, from: h2}
