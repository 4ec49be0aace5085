description: A busy branch office. A backup floods the scavenger class, and for 3 s a host floods voice.
policy: wan-edge
duration: 10s
warmup: 2s
traffic:
  - {kind: voip, codec: g711, dscp: ef, flows: 30, stagger: 1s}
  - {kind: poisson, dscp: ef, rate: 15Mbit, from: h2, start: 3s, stop: 6s}
  - {kind: onoff, dscp: af41, rate: 7Mbit, flows: 8, size: 1200B, on: 10ms, off: 23ms}
  - {kind: poisson, dscp: af43, rate: 6Mbit, size: 1200B}
  - {kind: poisson, dscp: cs6, rate: 100kbit, size: 100B}
  - {kind: poisson, dscp: cs3, rate: 200kbit, size: 500B}
  - {kind: poisson, dscp: af31, rate: 4Mbit, size: 1400B}
  - {kind: tcp, dscp: af21, flows: 6, rtt: 30ms}
  - {kind: poisson, dscp: af23, rate: 2Mbit, size: imix}
  - {kind: poisson, dscp: cs1, rate: 30Mbit, size: 1514B, from: h2}
  - {kind: tcp, flows: 10, rtt: 40ms, cc: cubic, from: h2}
