title: >-
  Christin and Liebeherr, "Marking Algorithms for Service Differentiation of TCP Traffic", University of Virginia,
  CS-2003-04
notes:
  - >-
    Most results are in words. "About", "almost" and "nearly" are taken as within a quarter; "little", "rare" and "none" as
    a loss of at most 1 %, 0.1 % and 0.01 %; and a full link as 97 %.
  - The paper gives no access links, windows or number of runs. Only the bottleneck has a rate, and each case runs once.
  - Unless a row says "by the paper's rules", the marker is ours. docs/marking.md lists how it differs.

parts:
  - &greedy {kind: tcp, flows: 60, ecn: true, size: 500B, rtt: 24ms-180ms, stagger: 5s}
  - &dumbbell
    policy:
      link: {rate: 10Mbit, buffer: 150kB}
      service: fifo
      marking: heuristic
      heavy_hitters: {form: serial, stages: 3, buckets: 8, threshold: 25kB, period: 1s}
      classes: {all: {default: true}}
    duration: 70s
    warmup: 10s
    traffic:
      greedy: *greedy
      on-off: {<<: *greedy, flows: 180, burst: 300, off: 1s, from: h2}
  - &unmarked {policy.marking: "off", policy.heavy_hitters: null}
  - &pi {<<: *unmarked, policy.service: pi, policy.interval: 6.25ms}
  - &papers {policy.marker: {target: 100%, forecast: windows}, policy.heavy_hitters.rounds: gaps}
  - &schemes
    heuristic: {}
    reference: {policy.marking: reference}
    drop-tail: *unmarked
    red: {<<: *unmarked, policy.service: red}
    pi: *pi
  - &sizes
    reduced: {duration: 30s}
    quick: {duration: 2s, warmup: 1s, traffic.greedy.stagger: 1s, traffic.on-off.stagger: 1s}

experiments:
  marking-as-published:
    <<: *sizes
    covers: [M1]
    title: Six ways to manage a queue under 240 TCP flows
    scenario: *dumbbell
    cases:
      heuristic: {}  # the first case, since merged keys come last
      <<: *schemes
      rough-pi: {<<: *pi, policy.pi: {flows: 50, rtt: 300ms}}
      papers-reference: {<<: *papers, policy.marking: reference}
      papers-heuristic: *papers
    claims:
      - &heuristic-loss {says: The heuristic's loss, paper: rare, of: loss in heuristic, most: 0.1%}
      - &reference-loss {says: The reference's loss, paper: none, of: loss in reference, most: 0.01%}
      - &drop-tail-loss {says: Drop-tail's loss, paper: about 12 %, of: loss in drop-tail, near: 12%, within: 25%}
      - {says: "RED's loss, of drop-tail's", paper: almost all, of: loss in red / loss in drop-tail, near: 1, within: 25%}
      - says: "Rough PI's, of drop-tail's"
        paper: almost all
        of: loss in rough-pi / loss in drop-tail
        near: 1
        within: 25%
        cause: >-
          Its queue is nearly full as published, but by then it also marks 4 % of the packets, which halves its loss.
      - {says: Exact PI's loss, paper: little, of: loss in pi, most: 1%}
      - &heuristic-queue {says: The heuristic's queue, paper: about 40 kB, of: queue_bytes in heuristic, near: 40kB, within: 25%}
      - &reference-queue {says: The reference's queue, paper: about 40 kB, of: queue_bytes in reference, near: 40kB, within: 25%}
      - says: The queue of drop-tail and of rough PI
        paper: nearly full
        of: [queue_bytes in drop-tail, queue_bytes in rough-pi]
        near: 150kB
        within: 25%
      - {says: RED's queue, paper: about 75 kB, of: queue_bytes in red, near: 75kB, within: 25%}
      - {says: Exact PI's queue, paper: about 100 kB, of: queue_bytes in pi, near: 100kB, within: 25%}
      - says: Link use of all six
        paper: full
        of: [utilization, utilization in reference, utilization in drop-tail, utilization in red, utilization in rough-pi, utilization in pi]
        least: 97%
      - says: Goodput over throughput of the heuristic, the reference and exact PI; headers alone leave 0.868
        paper: close
        of: [goodput_bps / throughput_bps, goodput_bps in reference / throughput_bps in reference, goodput_bps in pi / throughput_bps in pi]
        near: 0.868
        within: 3%
      - {says: "By the paper's rules, the loss of both", of: [loss in papers-reference, loss in papers-heuristic]}
      - {says: "By the paper's rules, their queues", of: [queue_bytes in papers-reference, queue_bytes in papers-heuristic]}
    plots:
      Fig. 3, loss:
        {drop-tail: all.loss@time in drop-tail, RED: all.loss@time in red, rough PI: all.loss@time in rough-pi,
         exact PI: all.loss@time in pi, reference: all.loss@time in reference, heuristic: all.loss@time}
      Fig. 4, throughput: &throughput
        {drop-tail: all.throughput_bps@time in drop-tail, reference: all.throughput_bps@time in reference, heuristic: all.throughput_bps@time}
      Fig. 5, the queue:
        {drop-tail: queue_bytes@time in drop-tail, RED: queue_bytes@time in red, rough PI: queue_bytes@time in rough-pi,
         exact PI: queue_bytes@time in pi, reference: queue_bytes@time in reference, heuristic: queue_bytes@time}

  marking-regulation:
    covers: [M2]
    title: Marks keep the guarantees of four TCP classes feasible
    notes:
      - Packets have 500 bytes, as in M1. The first 10 s are left out, as there.
      - The scheduler is ours, which drops what would be late. Alone, it is to do no worse than the paper's.
    scenario:
      policy:
        link: {rate: 45Mbit, buffer: 250kB}
        marking: heuristic
        heavy_hitters: {form: serial, stages: 3, buckets: 8, threshold: 25kB, period: 100ms}
        classes:
          class1: {match: {dscp: 1}, max_delay: 10ms, max_loss: 1%, min_rate: 5Mbit}
          class2: {match: {dscp: 2}}
          class3: {match: {dscp: 3}, delay: 4x class2, loss: 2x class2}
          class4: {default: true, delay: 4x class3, loss: 2x class3}
      duration: 70s
      warmup: 10s
      traffic:
        greedy1: &three {kind: tcp, dscp: 1, flows: 3, ecn: true, size: 500B, rtt: $near}
        greedy2: {<<: *three, dscp: 2}
        greedy3: {<<: *three, dscp: 3}
        greedy4: {<<: *three, dscp: 4}
        on-off1: &on-off {<<: *three, flows: 5, rtt: $far, burst: 300, off: $off, from: h2}
        on-off2: {<<: *on-off, dscp: 2, flows: 10}
        on-off3: {<<: *on-off, dscp: 3, flows: 15}
        on-off4: {<<: *on-off, dscp: 4, flows: 20}
    values: {near: 44ms, far: 44ms-80ms, off: 1s}
    cases: {regulated: {}, alone: *unmarked}
    reduced:  # five times slower, so that nothing changes in packets
      {policy.link.rate: 9Mbit, policy.interval: 25ms, policy.classes.class1.max_delay: 50ms, policy.classes.class1.min_rate: 1Mbit,
       policy.heavy_hitters.period: 500ms, $near: 220ms, $far: 220ms-400ms, $off: 5s, duration: 30s}
    quick: {duration: 4s, warmup: 2s}
    claims:
      - {says: Class 1 within its bound, paper: over 98 %, of: class1.max_delay.within, least: 99.5%}
      - {says: Loss, paper: none, of: loss, most: 0.01%}
      - {says: Class 1's longest delay, paper: 20 ms, of: class1.delay_max_s, most: 20ms}
      - says: Delay ratios
        paper: "4"
        of: [class3.delay_mean_s / class2.delay_mean_s, class4.delay_mean_s / class3.delay_mean_s]
        near: 4
      - {says: Class 1's rate in its worst half second, paper: 5 Mbit/s or more, of: class1.window_min_bps, least: 5Mbit}
      - says: The swing of each class's rate, of that without marks
        paper: steadier
        of:
          [class1.swing / class1.swing in alone, class2.swing / class2.swing in alone, class3.swing / class3.swing in alone,
           class4.swing / class4.swing in alone]
        under: 1
      - {says: "Link use, with marks and without", paper: full, of: [utilization, utilization in alone], least: 97%}
      - {says: "Without marks, class 1 within its bound", paper: about 89 %, of: class1.max_delay.within in alone, least: 89%}
      - {says: "Without marks, its longest delay", paper: 100 ms, of: class1.delay_max_s in alone, most: 100ms}
      - {says: "Without marks, its loss", paper: 1 % or less, of: class1.loss in alone, most: 1%}
      - says: Without marks, loss ratios
        paper: "2"
        of: [class3.loss in alone / class2.loss in alone, class4.loss in alone / class3.loss in alone]
        near: 2
      - says: Without marks, delay ratios
        paper: "4"
        of: [class3.delay_mean_s in alone / class2.delay_mean_s in alone, class4.delay_mean_s in alone / class3.delay_mean_s in alone]
        near: 4
    plots:
      Fig. 6, class 1's longest delay: {without marks: class1.delay_max_s@time in alone, with marks: class1.delay_max_s@time}
      Fig. 7, loss without marks:
        {class 1: class1.loss@time in alone, class 2: class2.loss@time in alone, class 3: class3.loss@time in alone,
         class 4: class4.loss@time in alone}
      Fig. 8a, throughput without marks:
        {class 1: class1.throughput_bps@time in alone, class 2: class2.throughput_bps@time in alone,
         class 3: class3.throughput_bps@time in alone, class 4: class4.throughput_bps@time in alone}
      Fig. 8b, with marks:
        {class 1: class1.throughput_bps@time, class 2: class2.throughput_bps@time, class 3: class3.throughput_bps@time,
         class 4: class4.throughput_bps@time}

  marking-constants:
    <<: *sizes
    covers: [M3]
    title: The reference with other constants for its rounds
    notes: ["K and α only act on rounds that are found by gaps, as the paper finds them. Each point is K and α."]
    scenario: *dumbbell
    set: {policy.marking: reference, policy.heavy_hitters: {rounds: gaps, gaps_per_round: $k, smoothing: $alpha}}
    sweep:
      constants: [10/0.71, 10/0.99, 30/0.9, 99/0.71, 99/0.99]
      k: [10, 10, 30, 99, 99]
      alpha: [0.71, 0.99, 0.9, 0.71, 0.99]
    cases: {varied: {}, usual: {$k: 10, $alpha: 0.9}}
    claims:
      - {says: "The queue, of that with 10/0.9", paper: nearly the same, of: queue_bytes / queue_bytes in usual, near: 1, within: 25%}
      - {says: Loss, paper: none, of: loss, most: 0.01%}
      - {says: Link use, paper: full, of: utilization, least: 97%}
    plots: {The queue: {reference: queue_bytes}}

  marking-periods:
    <<: *sizes
    covers: [M4]
    title: The heuristic with shorter periods
    notes: ["The paper gives no threshold for a shorter period. It shrinks with the period, so that it stands for the same rate."]
    scenario: *dumbbell
    set: {policy.heavy_hitters.period: $period, policy.heavy_hitters.threshold: $threshold}
    sweep: {period: [1s, 500ms, 250ms, 100ms], threshold: [25kB, 12.5kB, 6.25kB, 2.5kB]}
    claims:
      - {says: The queue's standard deviation, paper: falls, of: queue_sd_bytes, trend: falls}
      - {says: Loss, paper: rare, of: loss, most: 0.1%}
    plots: {The queue: {$period: queue_bytes@time}}

  marking-as-published-linux:
    <<: *sizes
    title: M1 with Linux's Reno, for 25 s
    scale: reduced
    targets: [embedded, bmv2]
    clock: virtual
    scenario: {<<: *dumbbell, duration: 25s}
    cases: {heuristic: {}, reference: {policy.marking: reference}, drop-tail: *unmarked}
    claims:
      - *heuristic-loss
      - *reference-loss
      - {<<: *drop-tail-loss, cause: &two "Linux's windows stay at two segments or more, so these flows cannot slow down as ns-2's do."}
      - {<<: *heuristic-queue, cause: *two}
      - {<<: *reference-queue, cause: *two}
    plots: {Throughput: *throughput}

  marking-zero-loss:
    <<: *sizes
    title: The same link and buffer with a quarter of the flows
    scenario: {<<: *dumbbell, duration: 40s, load: 0.25}
    cases: *schemes
    claims:
      - {says: The loss of the heuristic and the reference, of: [loss, loss in reference], most: 0.01%}
      - {says: Their link use, of: [utilization, utilization in reference], least: 97%}
      - {says: Their queues, of: [queue_bytes, queue_bytes in reference], under: 50kB}
      - {says: "The loss of drop-tail, RED and PI", of: [loss in drop-tail, loss in red, loss in pi]}
      - {says: Their queues, of: [queue_bytes in drop-tail, queue_bytes in red, queue_bytes in pi]}
