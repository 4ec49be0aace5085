description: The usual eight classes of an enterprise's WAN edge, on a 50 Mbit/s Ethernet service.
link: {rate: 50Mbit, buffer: 100ms, framing: ethernet}
classes:
  voice: {match: {dscp: ef}, max_delay: 10ms, max_loss: 1%, max_rate: 10%}
  conferencing:
    match: {dscp: [af41, af42, af43]}
    max_delay: 30ms
    max_loss: 1%
    max_rate: 23%
    precedences: {af41: 100%, af42: 80%, af43: 60%}
  control: {match: {dscp: cs6}, min_rate: 5%}
  signalling: {match: {dscp: cs3}, min_rate: 2%}
  streaming:
    match: {dscp: [af31, af32, af33]}
    min_rate: 10%
    precedences: {af31: 100%, af32: 80%, af33: 60%}
  critical:
    match: {dscp: [af21, af22, af23]}
    min_rate: 24%
    weight: 3
    precedences: {af21: 100%, af22: 80%, af23: 60%}
  scavenger: {match: {dscp: [cs1, le]}, min_rate: 1%, weight: 0.01}
  rest: {default: true, min_rate: 20%, weight: 2}
