# Every kind of source, and every key of one.
policy: quickstart
topology: line
duration: 10s
traffic:
  - {kind: cbr, from: h2, to: h4, start: 1s, stop: 9s, flows: 2, stagger: 100ms, tos: 185, vlan: 7, rate: 1Mbit}
  - {kind: poisson, ipv6: true, proto: udp, sport: 4000, dport: sip, size: imix, rate: 1Mbit,
     wave: {low: 0.5, high: 1.5, period: 2s}}
  - {kind: pareto, rate: 1Mbit, shape: 1.5, size: {64B: 60%, 1514B: 40%}}
  - {kind: onoff, rate: 1Mbit, on: 50ms, off: 150ms, size: [100B, 200B]}
  - {kind: onoff, burst: 20, off: 50ms}
  - {kind: capture, file: one.pcap}
  - {kind: voip, dscp: ef, codec: g711, jitter_buffer: 40ms}
  - {kind: tcp, dscp: af41, ecn: true, cc: cubic, rtt: 24ms-180ms, burst: 100, off: 1s}
  - {kind: web, arrivals: 5/s, burst: 20, shape: 1.4, rtt: 40ms}
  - {kind: green, size: 1000B}
