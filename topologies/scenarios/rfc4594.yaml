description: All twelve classes of RFC 4594 send, at twice the link's rate. Broadcast video exceeds its ceiling.
policy: rfc4594
duration: 8s
warmup: 2s
traffic:
  - {kind: poisson, dscp: cs6, rate: 100kbit, size: 100B}
  - {kind: voip, codec: g711, dscp: ef, flows: 15, stagger: 1s}
  - {kind: poisson, dscp: cs4, rate: 1.5Mbit, size: 600B}
  - {kind: cbr, dscp: cs3, rate: 3Mbit, size: 1358B}
  - {kind: poisson, dscp: cs5, rate: 100kbit, size: 400B}
  - {kind: poisson, dscp: af41, rate: 2Mbit, size: 1200B}
  - {kind: poisson, dscp: af43, rate: 3Mbit, size: 1200B}
  - {kind: poisson, dscp: af31, rate: 4Mbit, size: 1400B}
  - {kind: poisson, dscp: af21, rate: 5Mbit, size: imix, from: h2}
  - {kind: poisson, dscp: cs2, rate: 200kbit, size: 200B}
  - {kind: poisson, dscp: af11, rate: 5Mbit, size: 1514B, from: h2}
  - {kind: poisson, dscp: le, rate: 8Mbit, size: 1514B, from: h2}
  - {kind: poisson, rate: 7Mbit, size: imix, from: h2}
