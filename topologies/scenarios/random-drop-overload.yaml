description: Random drop at 120 % load. Three bursty AF classes each offer 160 % of their share.
policy: random-drop
duration: 30s
warmup: 2s
traffic:
  - {kind: poisson, dscp: ef, rate: 100kbit, size: 100B}
  - {kind: poisson, rate: 2.3Mbit, size: 500B, from: h2}
  # Each drop precedence is half steady, and half bursts at four times their mean rate.
  - {kind: cbr, dscp: af11, rate: 533kbit, size: 500B, stagger: 10ms}
  - {kind: onoff, dscp: af11, rate: 533kbit, size: 500B, flows: 2, on: 25ms, off: 75ms}
  - {kind: cbr, dscp: af12, rate: 533kbit, size: 500B, stagger: 10ms}
  - {kind: onoff, dscp: af12, rate: 533kbit, size: 500B, flows: 2, on: 25ms, off: 75ms}
  - {kind: cbr, dscp: af13, rate: 533kbit, size: 500B, stagger: 10ms}
  - {kind: onoff, dscp: af13, rate: 533kbit, size: 500B, flows: 2, on: 25ms, off: 75ms}
  - {kind: cbr, dscp: af21, rate: 533kbit, size: 500B, stagger: 10ms}
  - {kind: onoff, dscp: af21, rate: 533kbit, size: 500B, flows: 2, on: 25ms, off: 75ms}
  - {kind: cbr, dscp: af22, rate: 533kbit, size: 500B, stagger: 10ms}
  - {kind: onoff, dscp: af22, rate: 533kbit, size: 500B, flows: 2, on: 25ms, off: 75ms}
  - {kind: cbr, dscp: af23, rate: 533kbit, size: 500B, stagger: 10ms}
  - {kind: onoff, dscp: af23, rate: 533kbit, size: 500B, flows: 2, on: 25ms, off: 75ms}
  - {kind: cbr, dscp: af31, rate: 533kbit, size: 500B, stagger: 10ms}
  - {kind: onoff, dscp: af31, rate: 533kbit, size: 500B, flows: 2, on: 25ms, off: 75ms}
  - {kind: cbr, dscp: af32, rate: 533kbit, size: 500B, stagger: 10ms}
  - {kind: onoff, dscp: af32, rate: 533kbit, size: 500B, flows: 2, on: 25ms, off: 75ms}
  - {kind: cbr, dscp: af33, rate: 533kbit, size: 500B, stagger: 10ms}
  - {kind: onoff, dscp: af33, rate: 533kbit, size: 500B, flows: 2, on: 25ms, off: 75ms}
