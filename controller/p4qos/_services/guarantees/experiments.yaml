title: >-
  Christin, Liebeherr and Abdelzaher, "Enhancing Class-Based Service Architectures with Adaptive Rate Allocation and
  Dropping Mechanisms", University of Virginia, CS-2004-09
notes:
  - The controller acts once an interval, 5 ms unless the experiment says otherwise. The paper's acts on every packet.

parts:
  - &bursts {kind: onoff, dscp: 1, flows: 6, burst: 20, off: 150ms, size: 1024B}
  - &tcp {kind: tcp, flows: 6, size: 1024B, stagger: 0.5s}
  - &policy
    link: {rate: 100Mbit, buffer: 200 packets}
    classes:
      class1: {match: {dscp: 1}, max_delay: 8ms, max_loss: 1%}
      class2: {match: {dscp: 2}, min_rate: 35%}
      class3: {match: {dscp: 3}, delay: 2x class2, loss: 2x class2}
      class4: {default: true, delay: 2x class3, loss: 2x class3}
  - &one-router
    policy: *policy
    warmup: 2s
    traffic:
      bursts: {<<: *bursts, flows: 12}
      tcp2: {<<: *tcp, dscp: 2, flows: 12}
      tcp3: {<<: *tcp, dscp: 3, flows: 12}
      tcp4: {<<: *tcp, dscp: 4, flows: 12, from: h2}
  - &short {duration: 2s, warmup: 1s}
  - &chain
    c0: {default: true}
    c1: {match: {dscp: 1}, delay: 2x c0, loss: 2x c0}
    c2: {match: {dscp: 2}, delay: 2x c1, loss: 2x c1}
    c3: {match: {dscp: 3}, delay: 2x c2, loss: 2x c2}
  - &four
    a: {kind: $kind, rate: $rate, size: $size}
    b: {kind: $kind, rate: $rate, size: $size, dscp: 1}
    c: {kind: $kind, rate: $rate, size: $size, dscp: 2}
    d: {kind: $kind, rate: $rate, size: $size, dscp: 3}
  - &delays [c1.delay_mean_s / c0.delay_mean_s, c2.delay_mean_s / c1.delay_mean_s, c3.delay_mean_s / c2.delay_mean_s]
  - &losses [c1.loss / c0.loss, c2.loss / c1.loss, c3.loss / c2.loss]

experiments:
  guarantees-load-wave:
    covers: [G1]
    title: Ratios under a load that swings, at 1 Gbit/s
    targets: [sim]
    notes:
      - >-
        The paper gives no buffer, packet size, source rate or period. They are 2000 packets of 1024 bytes, 2.5 Mbit/s, so
        that its 300 to 550 sources are 75 % to 137 % of the link, and 5 s, for overload "every few seconds".
      - Each class has 100 Pareto sources whose rate swings, in place of sources that come and go.
      - Ratios are medians of 0.1 s windows. "At once" is taken as within one window.
    scenario: guarantees-load-wave
    quick: {duration: 4s}
    claims:
      - says: Delay ratios in overload
        paper: near 4
        of: [class2.overload_delay_ratio, class3.overload_delay_ratio, class4.overload_delay_ratio]
        near: 4
        within: 5%
        cause: >-
          The law leans the last ratio up on purpose, so that it also holds over the whole run. Without that it is 3.99 here,
          and 3.44 there.
      - says: Loss ratios in overload
        paper: near 2
        of: [class2.overload_loss_ratio, class3.overload_loss_ratio, class4.overload_loss_ratio]
        near: 2
        within: 5%
      - {says: The last delay ratio in underload, paper: not met, of: class4.underload_delay_ratio, under: 3.6}
      - says: From the first drops until all delay ratios are within 10 %
        paper: at once
        of: onset_max_s
        most: 0.1001s
        cause: >-
          The law acts at once, but the last class must first build up 64 times the first one's wait. That this takes the whole
          time was not established.
      - {says: From the end of overload until the drops end, paper: 0 to 0.2 s, of: end_max_s, most: 0.2001s}
    plots:
      Fig. 4, offered load:
        {class 1: class1.offered_bps@time, class 2: class2.offered_bps@time, class 3: class3.offered_bps@time, class 4: class4.offered_bps@time}
      Fig. 5a, delay ratios:
        2 to 1: class2.delay_mean_s@time / class1.delay_mean_s@time
        3 to 2: class3.delay_mean_s@time / class2.delay_mean_s@time
        4 to 3: class4.delay_mean_s@time / class3.delay_mean_s@time
      Fig. 5b, loss ratios:
        2 to 1: class2.loss@time / class1.loss@time
        3 to 2: class3.loss@time / class2.loss@time
        4 to 3: class4.loss@time / class3.loss@time

  guarantees-two-hops: &two-hops
    covers: [G2]
    title: Bounds and ratios over three routers and two bottlenecks, with TCP
    notes:
      - The sinks' places are only drawn. Source 1 crosses both bottlenecks, 2 the first and 3 the second.
      - The paper's machines are wired to each other, so there is no propagation delay. No window is limited.
      - The first 2 s are left out. Pairs of figures are for routers 1 and 2.
    scenario:
      policy: *policy
      topology: line
      duration: 60s
      warmup: 2s
      traffic:
        both1: {<<: *bursts, from: h1, to: h4, off: $off}
        both2: {<<: *tcp, from: h1, to: h4, dscp: 2}
        both3: {<<: *tcp, from: h1, to: h4, dscp: 3}
        both4: {<<: *tcp, from: h1, to: h4, dscp: 4}
        first1: {<<: *bursts, from: h2, to: h5, off: $off}
        first2: {<<: *tcp, from: h2, to: h5, dscp: 2}
        first3: {<<: *tcp, from: h2, to: h5, dscp: 3}
        first4: {<<: *tcp, from: h2, to: h5, dscp: 4}
        second1: {<<: *bursts, from: h3, to: h6, off: $off}
        second2: {<<: *tcp, from: h3, to: h6, dscp: 2}
        second3: {<<: *tcp, from: h3, to: h6, dscp: 3}
        second4: {<<: *tcp, from: h3, to: h6, dscp: 4}
    values: {off: 150ms}
    reduced:
      {policy.link.rate: 10Mbit, policy.classes.class1.max_delay: 80ms, policy.interval: 10ms, $off: 1.5s, duration: 30s}
    quick: {duration: 4s}
    claims:
      - says: Class 1 within its bound
        paper: over 98.5 %
        of: [class1.max_delay.within, "s2:3.class1.max_delay.within"]
        least: 99.9%
      - {says: Class 1's longest delay, paper: 10 ms, of: [class1.delay_max_s, "s2:3.class1.delay_max_s"], most: 10ms}
      - says: Class 1's loss in its worst half second
        paper: never over 1 %
        of: [class1.window_max_loss, "s2:3.class1.window_max_loss"]
        most: 1%
      - says: The mean delays of classes 2 and 4
        paper: 10 to 50 ms
        of: [class2.delay_mean_s, class4.delay_mean_s, "s2:3.class2.delay_mean_s", "s2:3.class4.delay_mean_s"]
        least: 10ms
        most: 50ms
        cause: >-
          The law drops arrivals before the buffer is full, so all queues are shorter than the paper's.
      - says: Delay ratios
        paper: near 2
        of:
          - class3.delay_mean_s / class2.delay_mean_s
          - class4.delay_mean_s / class3.delay_mean_s
          - s2:3.class3.delay_mean_s / s2:3.class2.delay_mean_s
          - s2:3.class4.delay_mean_s / s2:3.class3.delay_mean_s
        near: 2
        within: 5%
        cause: Linux's HTB serves the last class, which has a small share, too soon.
      - says: Loss ratios
        paper: near 2
        of:
          - class3.loss / class2.loss
          - class4.loss / class3.loss
          - s2:3.class3.loss / s2:3.class2.loss
          - s2:3.class4.loss / s2:3.class3.loss
        near: 2
        within: 5%
        cause: Not established. A shortened run has few drops to go by.
      - {says: Class 2's part of the link, paper: 35 % or more, of: [class2.use, "s2:3.class2.use"], least: 35%}
      - {says: Link use, paper: about 99 %, of: [utilization, "s2:3.utilization"], least: 98%}
      - says: "Router 2's loss, of router 1's"
        paper: far less
        of: "s2:3.loss / loss"
        most: 0.5
        cause: >-
          With our placing of the sinks, each router carries the same 36 greedy flows. The paper's second is fed in part by a
          link that the first has already paced, and its drawing is lost.
    plots:
      Fig. 7, class 1's longest delay: {router 1: class1.delay_max_s@time, router 2: "s2:3.class1.delay_max_s@time"}
      Fig. 7, delay ratios at router 1:
        3 to 2: class3.delay_mean_s@time / class2.delay_mean_s@time
        4 to 3: class4.delay_mean_s@time / class3.delay_mean_s@time
      Fig. 8, loss at router 1:
        {class 1: class1.loss@time, class 2: class2.loss@time, class 3: class3.loss@time, class 4: class4.loss@time}
      Fig. 9, throughput at router 1:
        class 1: class1.throughput_bps@time
        class 2: class2.throughput_bps@time
        class 3: class3.throughput_bps@time
        class 4: class4.throughput_bps@time

  guarantees-cost:
    covers: [G3]
    title: The processing cost of four policies
    targets: [sim]
    notes:
      - The paper timed its enqueue and dequeue on a 1 GHz Pentium III. Its sum of the two is the goal.
      - >-
        Ours is this machine's CPU time for the whole simulation over the packets at the router. It includes both passes of
        the P4 program, the controller, the senders and their ACKs, so it varies with the machine and its load.
    scenario: {<<: *one-router, duration: 45s}
    cases:
      both: {}
      ratios: {policy.classes.class1: {match: {dscp: 1}}, policy.classes.class2: {match: {dscp: 2}}}
      bounds: {policy.classes.class3: {match: {dscp: 3}}, policy.classes.class4: {default: true}}
      neither:
        policy.classes:
          {class1: {match: {dscp: 1}}, class2: {match: {dscp: 2}}, class3: {match: {dscp: 3}}, class4: {default: true}}
    quick: *short
    claims:
      - {says: A packet with bounds and ratios, paper: 12.4 µs, of: packet_cpu_s, most: 12.4us}
      - {says: With ratios, paper: 11.8 µs, of: packet_cpu_s in ratios, most: 11.8us}
      - says: With bounds
        paper: 4.2 µs
        of: packet_cpu_s in bounds
        most: 4.2us
        cause: &floor >-
          Ours includes the senders, their ACKs and the controller, and the P4 program does the same work under every policy.
      - says: With neither
        paper: 3.7 µs
        of: packet_cpu_s in neither
        most: 3.7us
        cause: *floor
      - {says: "With both, of that with neither", paper: "3.4", of: packet_cpu_s / packet_cpu_s in neither, most: 3.4}
      - {says: Packets timed, paper: "over 500,000", of: offered_packets, least: 500000}

  guarantees-sampling:
    covers: [G4]
    title: Rates that are adjusted once in n arrivals
    targets: [sim]
    notes:
      - The paper gives no set-up. This is G2's first router for 15 s, with an interval of n packet times.
      - '"Little harm" is taken as the paper''s own figures for G2, with ratios within 10 %.'
    scenario: {<<: *one-router, duration: 15s}
    set: {policy.interval: $interval}
    sweep: {n: [1, 10, 20, 60], interval: [82us, 820us, 1640us, 4920us]}
    quick: {duration: 0.6s, warmup: 0.5s}
    claims:
      - {says: Class 1 within its bound, paper: little harm, of: class1.max_delay.within, least: 98.5%, at: [1, 10, 20]}
      - says: Delay ratios
        paper: little harm
        of: [class3.delay_mean_s / class2.delay_mean_s, class4.delay_mean_s / class3.delay_mean_s]
        near: 2
        at: [1, 10, 20]
      - {says: Loss ratios, paper: little harm, of: [class3.loss / class2.loss, class4.loss / class3.loss], near: 2, at: [1, 10, 20]}
    plots:
      Half seconds with the delay ratio within 10 %: {3 to 2: class3.delay.windows_within, 4 to 3: class4.delay.windows_within}

  guarantees-two-hops-linux:
    <<: *two-hops
    covers: []
    title: G2 with Linux's Reno, for 12 s
    scale: reduced
    targets: [embedded, bmv2]
    clock: virtual
    set: {duration: 12s}

  guarantees-assured-forwarding:
    title: Four Assured Forwarding classes with three drop precedences each
    notes:
      - The paper proposes a class for each drop precedence, which would reorder packets. Here the three share one queue.
    scenario: assured-forwarding
    packets: true
    quick: *short
    claims:
      - {says: AF4's loss by precedence, of: [flows.0.loss, flows.1.loss, flows.2.loss], trend: rises}
      - {says: AF3's, of: [flows.3.loss, flows.4.loss, flows.5.loss], trend: rises}
      - {says: AF2's, of: [flows.6.loss, flows.7.loss, flows.8.loss], trend: rises}
      - {says: AF1's, of: [flows.9.loss, flows.10.loss, flows.11.loss], trend: rises}
      - {says: Packets that overtook another of their class, of: overtaking_packets, most: 0}
      - {says: The policy's guarantees that were missed, of: missed_number, most: 0}

  guarantees-per-packet:
    title: Three cases beside the paper's per-packet algorithm
    targets: [sim]
    notes:
      - The published column is not from the paper. It was measured on the authors' JoBS queue in ns-2.35.
    scenario: {policy: {link: {rate: 20Mbit, buffer: 200 packets}, classes: *chain}, duration: 20s, warmup: 2s, traffic: *four}
    values: {kind: poisson, rate: 6Mbit, size: 1024B}
    cases:
      ratios: {}
      slow: {policy.interval: 20ms}
      floors:
        <<: &cbr {$kind: cbr, $rate: 5Mbit, $size: 500B, policy.link: {rate: 10Mbit, buffer: 800 packets}}
        policy.classes:
          c0: {default: true, min_rate: 4Mbit}
          c1: {match: {dscp: 1}, min_rate: 3Mbit}
          c2: {match: {dscp: 2}, min_rate: 2Mbit}
          c3: {match: {dscp: 3}, min_rate: 1Mbit}
      mixed:
        <<: *cbr
        $rate: 2.6Mbit
        policy.classes:
          c0: {default: true, max_delay: 5ms, max_loss: 1%}
          c1: {match: {dscp: 1}}
          c2: {match: {dscp: 2}, delay: 4x c1, loss: 2x c1}
          c3: {match: {dscp: 3}, delay: 4x c2, loss: 2x c2}
    quick: *short
    claims:
      - {says: Delay ratios, paper: "2.09, 2.04, 2.13", of: *delays, near: 2, within: 3%}
      - {says: Loss ratios, paper: "2, 2, 2", of: *losses, near: 2, within: 3%}
      - says: Half seconds with the delay ratio within 10 %
        paper: 99 %
        of: [c1.delay.windows_within, c2.delay.windows_within, c3.delay.windows_within]
        least: 95%
      - says: At 20 ms, delay ratios
        paper: "3.6, 0.1, 0.3 when sampled"
        of:
          - c1.delay_mean_s in slow / c0.delay_mean_s in slow
          - c2.delay_mean_s in slow / c1.delay_mean_s in slow
          - c3.delay_mean_s in slow / c2.delay_mean_s in slow
        near: 2
        within: 3%
      - says: At 20 ms, loss ratios
        of: [c1.loss in slow / c0.loss in slow, c2.loss in slow / c1.loss in slow, c3.loss in slow / c2.loss in slow]
        near: 2
        within: 3%
      - says: At 20 ms, half seconds within 10 %
        of: [c1.delay.windows_within in slow, c2.delay.windows_within in slow, c3.delay.windows_within in slow]
        least: 85%
      - says: Floors that fill the link, as served
        paper: 100 %
        of: [c0.min_rate.served in floors, c1.min_rate.served in floors, c2.min_rate.served in floors, c3.min_rate.served in floors]
        least: 99%
      - {says: "Mixed: the bounded class's longest delay", paper: 4.2 ms, of: c0.delay_max_s in mixed, most: 5ms}
      - says: "Mixed: delay ratios"
        paper: "4.02, 4.01"
        of: [c2.delay_mean_s in mixed / c1.delay_mean_s in mixed, c3.delay_mean_s in mixed / c2.delay_mean_s in mixed]
        near: 4
        within: 3%
      - says: "Mixed: loss ratios"
        paper: "2, 2"
        of: [c2.loss in mixed / c1.loss in mixed, c3.loss in mixed / c2.loss in mixed]
        near: 2
        within: 3%

  guarantees-100g:
    title: Ratios at 100 Gbit/s with 1 ms of buffer, a 10 ms interval and 2 ms from snapshot to effect
    targets: [sim]
    notes: ["The paper expects that such links would need sampling, and does not try them."]
    scenario:
      policy: {link: {rate: 100Gbit, buffer: 1ms}, interval: 10ms, classes: *chain}
      control_latency: 2ms
      duration: 2.2s
      warmup: 0.2s
      traffic: *four
    values: {kind: poisson, rate: 30Gbit, size: 1024B}
    quick: {policy.link.rate: 10Gbit, load: 0.1, duration: 0.4s}
    claims:
      - {says: Delay ratios, of: *delays, near: 2}
      - {says: Loss ratios, of: *losses, near: 2}

  guarantees-real-time:
    title: Bounds, ratios and a floor at 20 Mbit/s, at 120 % Poisson load and under TCP
    targets: [bmv2, embedded]
    notes: ["Not from the paper. Delay runs from the switch's input to its output, so it includes the switch's own."]
    scenario:
      policy:
        link: {rate: 20Mbit, buffer: 200 packets}
        classes: {<<: *chain, c0: {default: true, max_delay: 8ms, max_loss: 1%}, c1: {match: {dscp: 1}}}
      duration: 20s
      warmup: 3s
      traffic: {<<: *four, a: {kind: poisson, rate: 2Mbit}}
    values: {kind: poisson, rate: 7.333Mbit, size: 1024B}
    cases:
      poisson: {}
      tcp:
        traffic.b: &twelve {kind: tcp, flows: 12, rtt: 20ms, stagger: 0.5s, dscp: 1}
        traffic.c: {<<: *twelve, dscp: 2}
        traffic.d: {<<: *twelve, dscp: 3}
      floor:
        policy.classes: {c0: {default: true}, c1: {match: {dscp: 1}, min_rate: 12Mbit}}
        traffic: {a: {kind: poisson, rate: 21Mbit, from: h2}, b: {kind: poisson, dscp: 1, rate: 14Mbit}}
    quick: {duration: 6s, warmup: 2s}
    claims:
      - {says: Delay ratios, of: [c2.delay_mean_s / c1.delay_mean_s, c3.delay_mean_s / c2.delay_mean_s], near: 2, within: 5%}
      - says: With TCP
        of: [c2.delay_mean_s in tcp / c1.delay_mean_s in tcp, c3.delay_mean_s in tcp / c2.delay_mean_s in tcp]
        near: 2
        within: 5%
      - {says: Half seconds within 10 %, of: [c2.delay.windows_within, c3.delay.windows_within], least: 90%}
      - says: With TCP
        of: [c2.delay.windows_within in tcp, c3.delay.windows_within in tcp]
        least: 90%
        cause: Linux's HTB serves the last class, which has a small share, too soon.
      - {says: Loss ratios, of: [c2.loss / c1.loss, c3.loss / c2.loss], near: 2}
      - {says: With TCP, of: [c2.loss in tcp / c1.loss in tcp, c3.loss in tcp / c2.loss in tcp], near: 2}
      - {says: "Link use, without and with TCP", of: [utilization, utilization in tcp], least: 97%}
      - {says: Voice within 8 ms, of: [c0.max_delay.within, c0.max_delay.within in tcp], least: 99.9%}
      - {says: Voice's loss, of: [c0.loss, c0.loss in tcp], most: 1%}
      - {says: A floor of 12 Mbit/s, of: c1.throughput_bps in floor, least: 11.76Mbit}
