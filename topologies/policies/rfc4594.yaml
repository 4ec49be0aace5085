# The twelve service classes of RFC 4594, with its code points. The RFC says only how much loss and delay each
# class tolerates, so the figures are a starting point. Rates are shares of the link: change its rate alone.
link: {rate: 20Mbit, buffer: 150ms}
classes:
  network-control: {match: {dscp: cs6}, min_rate: 2%, max_loss: 1%}

  # These senders do not adapt. Each goes ahead of the rest, and is policed at what was admitted.
  telephony: {match: {dscp: ef}, max_delay: 5ms, max_loss: 0.1%, max_rate: 10%}
  real-time-interactive: {match: {dscp: cs4}, max_delay: 15ms, max_loss: 1%, max_rate: 13%}
  broadcast-video: {match: {dscp: cs3}, max_delay: 50ms, max_loss: 0.1%, max_rate: 10%}
  signaling: {match: {dscp: cs5}, max_delay: 30ms, max_loss: 1%, max_rate: 2%}

  # These adapt. Each has a floor, and shares what is left by its weight.
  multimedia-conferencing:
    match: {dscp: [af41, af42, af43]}
    min_rate: 10%
    weight: 4
    precedences: {af41: 100%, af42: 80%, af43: 60%}
  multimedia-streaming:
    match: {dscp: [af31, af32, af33]}
    min_rate: 10%
    weight: 3
    precedences: {af31: 100%, af32: 80%, af33: 60%}
  low-latency-data:
    match: {dscp: [af21, af22, af23]}
    min_rate: 10%
    weight: 4
    precedences: {af21: 100%, af22: 80%, af23: 60%}
  oam: {match: {dscp: cs2}, min_rate: 2%}
  high-throughput-data:
    match: {dscp: [af11, af12, af13]}
    min_rate: 4%
    weight: 2
    precedences: {af11: 100%, af12: 80%, af13: 60%}
  low-priority-data: {match: {dscp: [cs1, le]}, min_rate: 1%, weight: 0.1}  # RFC 8622 adds LE
  standard: {default: true, min_rate: 15%, weight: 4}
