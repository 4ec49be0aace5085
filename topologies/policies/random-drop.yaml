# Differentiated random drop, with the settings of Pletka, Droz and Stiller's Table II. Each class is owed a fifth
# of the link. The three AF classes have the same settings, and in overload af3 waits least and af1 longest.
link: {rate: 10Mbit, buffer: 160kB}
service: random-drop
random-drop: {scheduler: virtual}
classes:
  ef: {match: {dscp: ef}, thresholds: [20%, 20%]}
  af1:
    match: {dscp: [af11, af12, af13]}
    thresholds: [20%, 40%]
    precedences: {af11: 100%, af12: 80%, af13: 60%}
  af2:
    match: {dscp: [af21, af22, af23]}
    thresholds: [20%, 40%]
    precedences: {af21: 100%, af22: 80%, af23: 60%}
  af3:
    match: {dscp: [af31, af32, af33]}
    thresholds: [20%, 40%]
    precedences: {af31: 100%, af32: 80%, af33: 60%}
  best-effort: {default: true, thresholds: [40%, 100%]}
