title: p4qos beside today's queues, on three shipped scenarios and those that RFC 7928 requires
only_by_name: true
notes:
  - Every queue gets the same traffic once, with Linux's TCP on the virtual clock.
  - Lists are in the order guarantees, codel, pie, dualpi2, linux-cake, linux-fq-codel and linux-hfsc.

parts:
  - &everywhere
    targets: [embedded, bmv2]
    clock: virtual
    cases: &queues
      guarantees: {}
      codel: {policy.service: codel}
      pie: {policy.service: pie}
      dualpi2: {policy.service: dualpi2}
      linux-cake: {policy.service: linux-cake}
      linux-fq-codel: {policy.service: linux-fq-codel}
      linux-hfsc: {policy.service: linux-hfsc}
  - &kept {says: Promises that a peer keeps and guarantees misses, of: conceded_number in best, most: 0}
  - &used
    says: Link use, less the best peer's
    of: utilization - utilization in best
    least: -1%
    cause: That peer does not keep the policy's delay bound or ceiling, which is what leaves the link idle.
  - &keepers {says: "Link use, less that of the best peer that keeps the bound", of: utilization - keepers_utilization in best}
  - &missed {says: Promises missed, of: missed_number in each}
  - &use {says: Link use, of: utilization in each}
  - &overview
    Promises missed: {missed: missed_number in each}
    Link use: {used: utilization in each}

  - &rfc
    <<: *everywhere
    scale: reduced
    notes:
      - The RFC leaves the link open. It has 5 Mbit/s and a buffer of 100 ms, which is the round trip. Its NewReno is Linux's Reno.
      - >-
        The RFC has no classes and no promises. Here all traffic is one class with a bound of 30 ms, the 99th percentile that
        RFC 9332 gives for PIE and FQ-CoDel.
    scenario: &dumbbell
      policy:
        link: {rate: 5Mbit, buffer: 100ms}
        interval: 15ms
        classes: {all: {default: true, max_delay: 30ms}}
      duration: 20s
      warmup: 5s
      traffic: {}
    quick: {duration: 3s, warmup: 1s}
    claims:
      - *kept
      - *used
      - *keepers
      - *use
      - &mean {says: Mean delay, of: all.delay_mean_s in each}
      - &tail {says: Its 99th percentile, of: all.delay_p99_s in each}
      - &loss {says: Loss, of: loss in each}
    plots:
      Delays: {each: all.delays@cdf in each}
      Link use: {used: utilization in each}
  - &reno {kind: tcp, rtt: 100ms}
  - &web {kind: web, arrivals: 2/s, rtt: 100ms}
  - &cbr {kind: cbr, rate: 500kbit}
  - &video {kind: tcp, cc: cubic, burst: 100, off: 2s, rtt: 100ms}
  - &times {says: A transfer's median completion time, of: all.completion_p50_s in each}
  - &with-transfers [*kept, *used, *keepers, *use, *tail, *loss, *times, {says: The constant source's loss, of: flows.cbr.loss in each}]
  - &low {policy.link.rate: 1Mbit}
  - &high {policy.link.rate: 10Mbit}
  - &steps
    <<: *rfc
    notes:
      - The link has 10 and 1 Mbit/s, a tenth of the RFC's, and a buffer of 83 packets. Drop-tail comes second in each list.
      - All traffic is one class with a bound of 100 ms, since a frame takes 12 ms on the slow link.
    scenario:
      <<: *dumbbell
      policy: {link: {rate: 10Mbit, buffer: 83 packets}, interval: 15ms, classes: {all: {default: true, max_delay: 100ms}}}
      traffic: {reno: *reno}
    cases: {guarantees: {}, fifo: {policy.service: fifo}, <<: *queues}

experiments:
  peers-quickstart:
    <<: *everywhere
    title: Bounds, a floor and ratios
    scenario: quickstart
    quick: {duration: 4s, warmup: 2s}
    claims: &with-voice
      - *kept
      - *used
      - *missed
      - *use
      - {says: "Voice's delay, 99th percentile", of: voice.delay_p99_s in each}
      - {says: Voice's loss, of: voice.loss in each}
    plots: *overview
  peers-wan-edge:
    <<: *everywhere
    title: Eight classes at 50 Mbit/s
    scenario: wan-edge
    claims: *with-voice
    plots: *overview
  peers-home-uplink:
    <<: *everywhere
    title: A slow PPPoE line
    scenario: home-uplink
    claims: [*kept, *used, *missed, *use]
    plots: *overview

  peers-friendly:
    <<: *rfc
    title: RFC 7928, 5.1.1. One Reno flow
    set: {traffic.reno: *reno}
  peers-short-flows:
    <<: *rfc
    title: RFC 7928, 5.1.2. Short flows beside it
    set: {traffic: {reno: *reno, web: {<<: *web, arrivals: 1/s, burst: 40, shape: 3}}}
    claims: [*kept, *used, *keepers, *use, *tail, *loss, *times]
  peers-aggressive:
    <<: *rfc
    title: RFC 7928, 5.2. One CUBIC flow
    set: {traffic.cubic: {<<: *reno, cc: cubic}}
  peers-flood:
    <<: *rfc
    title: RFC 7928, 5.3. UDP at 120 % of the link
    set: {traffic.udp: {kind: poisson, rate: 6Mbit, size: 1514B}, duration: 12s}
  peers-unresponsive:
    <<: *rfc
    title: RFC 7928, 5.3. UDP at 75 % beside Reno
    set: {traffic: {reno: *reno, udp: {kind: poisson, rate: 3.75Mbit, size: 1514B}}}
    claims: [*kept, *used, *keepers, *use, *tail, *loss, {says: Reno's goodput, of: flows.reno.goodput_bps in each}]
  peers-round-trips:
    <<: *rfc
    title: RFC 7928, 6. A round trip of 100 ms against another
    set: {traffic: {reno: *reno, other: {<<: *reno, rtt: $rtt, from: h2}}}
    sweep: {rtt: [5ms, 560ms]}
    claims:
      - *kept
      - *used
      - *keepers
      - *use
      - *loss
      - {says: "The other flow's goodput, of the first's", of: flows.other.goodput_bps in each / flows.reno.goodput_bps in each}
  peers-bursts:
    <<: *rfc
    title: RFC 7928, 7. Web and a constant rate
    set: {traffic: {web: *web, cbr: *cbr}}
    claims: *with-transfers
  peers-bursts-bulk:
    <<: *rfc
    title: RFC 7928, 7. With a bulk flow
    set: {traffic: {web: *web, cbr: *cbr, reno: *reno}}
    claims: *with-transfers
  peers-bursts-video:
    <<: *rfc
    title: RFC 7928, 7. With video in chunks
    set: {traffic: {web: *web, cbr: *cbr, video: *video}}
    claims: *with-transfers
  peers-bursts-all:
    <<: *rfc
    title: RFC 7928, 7. With both
    set: {traffic: {web: *web, cbr: *cbr, video: *video, reno: *reno}}
    claims: *with-transfers
  peers-load-steps:
    <<: *rfc
    title: RFC 7928, 8.2.5. Mild, medium and heavy congestion, for 20 s each
    set:
      duration: 60s
      traffic: {mild: {<<: *reno, flows: 3}, medium: {<<: *reno, flows: 4, start: 20s}, heavy: {<<: *reno, flows: 2, start: 40s}}
    quick: {duration: 3s, warmup: 1s, traffic.medium.start: 1s, traffic.heavy.start: 2s}
  peers-slow-steps:
    <<: *steps
    title: RFC 7928, 8.2.6. The link's rate changes after 20 s
    set: {duration: 45s, changes: [{at: 10s, set: *low}, {at: 30s, set: *high}]}
  peers-fast-steps:
    <<: *steps
    title: RFC 7928, 8.2.6. The link's rate changes every 100 ms
    quick: {duration: 4s}
    set:
      duration: 7s
      warmup: 3s
      changes:
        [{at: 3s, set: *low}, {at: 3.1s, set: *high}, {at: 3.2s, set: *low}, {at: 3.3s, set: *high},
         {at: 3.4s, set: *low}, {at: 3.5s, set: *high}, {at: 3.6s, set: *low}, {at: 3.7s, set: *high},
         {at: 3.8s, set: *low}, {at: 3.9s, set: *high}, {at: 4s, set: *low}, {at: 4.1s, set: *high},
         {at: 4.2s, set: *low}, {at: 4.3s, set: *high}, {at: 4.4s, set: *low}, {at: 4.5s, set: *high},
         {at: 4.6s, set: *low}, {at: 4.7s, set: *high}, {at: 4.8s, set: *low}, {at: 4.9s, set: *high},
         {at: 5s, set: *low}, {at: 5.1s, set: *high}, {at: 5.2s, set: *low}, {at: 5.3s, set: *high},
         {at: 5.4s, set: *low}, {at: 5.5s, set: *high}, {at: 5.6s, set: *low}, {at: 5.7s, set: *high},
         {at: 5.8s, set: *low}, {at: 5.9s, set: *high}, {at: 6s, set: *low}, {at: 6.1s, set: *high},
         {at: 6.2s, set: *low}, {at: 6.3s, set: *high}, {at: 6.4s, set: *low}, {at: 6.5s, set: *high},
         {at: 6.6s, set: *low}, {at: 6.7s, set: *high}, {at: 6.8s, set: *low}, {at: 6.9s, set: *high}]
