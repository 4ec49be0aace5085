# Assured Forwarding: four classes with three drop precedences each. A class is one queue, so its packets
# keep their order. As the buffer fills, AFx3 is dropped first and AFx1 last.
link: {rate: 20Mbit, buffer: 200 packets}
classes:
  af4:
    match: {dscp: [af41, af42, af43]}
    min_rate: 5Mbit
    precedences: {af41: 100%, af42: 80%, af43: 60%}
  af3:
    match: {dscp: [af31, af32, af33]}
    min_rate: 4Mbit
    precedences: {af31: 100%, af32: 80%, af33: 60%}
  af2:
    match: {dscp: [af21, af22, af23]}
    min_rate: 3Mbit
    precedences: {af21: 100%, af22: 80%, af23: 60%}
  af1:
    match: {dscp: [af11, af12, af13]}
    min_rate: 2Mbit
    precedences: {af11: 100%, af12: 80%, af13: 60%}
  best-effort: {default: true}
