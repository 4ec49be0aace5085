description: Experiment 1 of the guarantees paper. The load on a 1 Gbit/s link swings between 75 % and 137 %.
policy:
  link: {rate: 1Gbit, buffer: 2000 packets}
  classes:
    class1: {match: {dscp: 1}}
    class2: {match: {dscp: 2}, delay: 4x class1, loss: 2x class1}
    class3: {match: {dscp: 3}, delay: 4x class2, loss: 2x class2}
    class4: {default: true, delay: 4x class3, loss: 2x class3}
duration: 20s
traffic:
  - &source {kind: pareto, dscp: 1, flows: 100, rate: 250Mbit, wave: {low: 0.75, high: 1.375, period: 5s}}
  - {<<: *source, dscp: 2}
  - {<<: *source, dscp: 3}
  - {<<: *source, dscp: 4}
