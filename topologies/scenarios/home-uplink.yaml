description: Two calls and a game beside a backup, which has the line to itself until an upload starts.
policy: home-uplink
duration: 20s
warmup: 2s
traffic:
  - {kind: voip, codec: g711, dscp: ef, flows: 2, stagger: 1s}
  - {kind: poisson, dport: 3074, rate: 200kbit, size: [90B, 200B]}
  - {kind: tcp, dscp: le, flows: 2, rtt: 40ms, cc: cubic, from: h2}
  - {kind: tcp, dport: 443, flows: 2, rtt: 30ms, cc: cubic, start: 5s}
