title: >-
  Podlesny and Gorinsky, "Enabling a Low-delay Internet Service via Built-in Performance Incentives", Washington
  University in St. Louis, WUCSE-2009-70
notes:
  - >-
    The law has the paper's rules, unless a row says "with our rules": every flow counts, also one of ACKs, D's buffer is Eq. 10's, and D is
    flushed when it shrinks. It samples every 100 ms, and updates every 400 ms as published.
  - Only the bottlenecks have a rate. Long flows start within a second, and web arrivals are per class. An ACK is in its flow's class.
  - '"Near 2:1" is taken as within 10 %, "the same" as within 5 %, a full link as 97 %, and "almost throughout" as 75 % of the points.'

parts:
  - &r {kind: tcp, flows: 100, size: 1000B, rtt: $rtt, stagger: 1s, from: h1, to: h2}
  - &d {<<: *r, dscp: ef}
  - &web {kind: web, arrivals: $web, size: 1000B, rtt: $rtt, from: h1, to: h2}
  - &calls {kind: voip, dscp: ef, flows: 100, rtt: 150ms, stagger: 1s, playout: adaptive, on: 1s, off: 1.587s, from: h1, to: h2}
  - &policy
    link: {rate: 100Mbit, buffer: 250ms}
    interval: 100ms
    service: rate-delay
    rate-delay:
      {delay_class: delay, k: 2, max_delay: $d, cheating: unchecked, shrinking: flush, buffer: published, r_frame: 1000B, d_frame: 1000B}
    classes: {delay: {match: {dscp: ef}}, rate: {default: true}}
  - &ours {policy.rate-delay: {delay_class: delay, k: 2, max_delay: $d}, policy.interval: 20ms}
  - &drop-tail {policy.service: fifo}
  - &keep {policy.rate-delay.shrinking: keep}
  - &sizes
    seeds: 5
    targets: [sim, embedded, bmv2]
    reduced: {policy.link.rate: 20Mbit, policy.rate-delay.buffer: fitted, load: 0.2, duration: 15s, warmup: 5s}
    quick: {duration: 2.5s, warmup: 1.5s}

  - &network
    policy: *policy
    topology: {hosts: [h1, h2], switches: [s1], links: [[h1, "s1:1"], ["s1:2", h2]], managed: ["s1:2", "s1:1"]}
    duration: 60s
    warmup: 5s
  - &long {r: *r, d: *d, r-back: {<<: *r, from: h2, to: h1}, d-back: {<<: *d, from: h2, to: h1}}
  - &dumbbell
    <<: *sizes
    scenario: {<<: *network, traffic: *long}
    values: {rtt: 104ms-300ms, d: 10ms, web: 50/s}
  - &with-web
    <<: *dumbbell
    scenario: {<<: *network, traffic: {<<: *long, r-web: *web, d-web: {<<: *web, dscp: ef}}}

  # s1:3 is z1-z2, and s2:3 is y1-y2. h1 stands for the pools H and J, h3 for K and F, and h2 for G.
  - &isps
    hosts: [h1, h2, h3]
    switches: [s1, s2, s3]
    links: [[h1, "s1:1"], ["s1:3", "s2:1"], [h3, "s2:2"], ["s2:3", "s3:1"], ["s3:2", h2]]
  - &y-rate The paper gives no rate for y1-y2. It is 100 Mbit/s, since 55 Mbit/s on z1-z2 is to leave it the bottleneck of all flows.
  - &legacy
    <<: *sizes
    notes: [*y-rate, The paper gives no range for D's part of the flows but its low end.]
    scenario:
      <<: *network
      policy: {<<: *policy, ports: {"s1:3": {service: fifo, link: {rate: 55Mbit, buffer: 250ms}}}}
      topology: {<<: *isps, managed: ["s2:3", "s1:3"]}
      traffic:
        r: {<<: *r, flows: $r, stagger: 5s}
        d: {<<: *d, flows: $n, stagger: 5s}
        r-near: {<<: *r, flows: $r, stagger: 5s, from: h3}
        d-near: {<<: *d, flows: $n, stagger: 5s, from: h3}
    quick: &after-the-starts {policy.link.rate: 10Mbit, load: 0.1, duration: 6s}
    values: {rtt: 64ms-300ms, d: 15ms}
    sweep: {in-D: [5%, 25%, 50%, 90%], n: [14, 64, 126, 226], r: [236, 186, 124, 24]}
  - &far-r {<<: *r, flows: $r, size: $r_size, stagger: 4s}
  - &far-d {<<: *d, flows: $n, size: $d_size, stagger: 4s}
  - &pools
    r: *far-r
    d: *far-d
    r-near: {<<: *far-r, from: h3}
    d-near: {<<: *far-d, from: h3}
    r-back: {<<: *far-r, from: h2, to: h1}
    d-back: {<<: *far-d, from: h2, to: h1}
    r-near-back: {<<: *far-r, from: h2, to: h3}
    d-near-back: {<<: *far-d, from: h2, to: h3}
  - &two-isps
    <<: *network
    policy:
      <<: *policy
      ports: {"s1:3": &z {rate-delay: {max_delay: 10ms}}, "s2:1": *z}
    topology: {<<: *isps, managed: ["s2:3", "s1:3", "s3:1", "s2:1"]}
    traffic: {<<: *pools, r-web: *web, d-web: {<<: *web, dscp: ef}}
  - &both-isps
    <<: *sizes
    notes: [*y-rate, Pairs of figures are for y1-y2 and z1-z2.]
    quick: *after-the-starts
    scenario: *two-isps
    values: {rtt: 64ms-300ms, d: 15ms, web: 50/s, r: 50, n: 50, r_size: 1000B, d_size: 1000B}
  - &sized
    <<: *both-isps
    targets: [sim]
    scenario: {<<: *two-isps, traffic: *pools}
    set: {policy.rate-delay.r_frame: $r_size, policy.rate-delay.d_frame: $d_size}

  - &playout >-
    The paper's voice module is not described. A call sends 20 ms of speech in each packet, with the talk spurts of ITU-T P.59:
    without pauses, 500 calls alone would leave R less than it is said to use. Calls go both ways, like the flows that they
    replace. The playout adapts, and the MOS is ITU-T G.107's.
  - &voice-traffic {r: *r, r-back: {<<: *r, from: h2, to: h1}, r-web: *web, d-web: {<<: *web, dscp: ef},
                    calls-back: {<<: *calls, flows: $back, from: h2, to: h1}}
  - &voice
    <<: *sizes
    notes: [*playout]
    scenario: {<<: *network, duration: 70s, warmup: 10s, traffic: {<<: *voice-traffic, calls: *calls}}
    values: {rtt: 24ms-300ms, d: 50ms, web: 50/s, back: 100}
    cases: &against {rd: {}, drop-tail: *drop-tail}
  - &browsing
    <<: *sizes
    scenario: {<<: *network, traffic: {r: *r, r-back: {<<: *r, from: h2, to: h1}, web: {<<: *web, dscp: ef}}}
    values: {rtt: 24ms-300ms, d: 50ms, web: 100/s}
    cases: *against

  - &split {says: R's rate over D's, paper: near 2, of: split_ratio, near: 2}
  - &held {says: D's longest delay, paper: within d, of: delay.delay_max_s, most: $d}
  - &held-at-z {says: At z1-z2, paper: within d, of: "s1:3.delay.delay_max_s", most: 10ms}
  - &same-r {says: "R's rate, of that under drop-tail", paper: the same, of: rate.use / rate.use in drop-tail, near: 1, within: 5%}
  - &better {says: "The MOS, less that under drop-tail", paper: higher almost throughout, of: flows.calls.mos - flows.calls.mos in drop-tail, over: 0, points: 75%}
  - &gain {says: "Web goodput, of that under drop-tail", of: flows.web.goodput_bps / flows.web.goodput_bps in drop-tail}
  - &three-plots
    Link use: {R: rate.use, D: delay.use}
    D's longest delay: {D: delay.delay_max_s}
    D's loss: {D: delay.loss}
  - &voice-plots
    MOS: {Rate-Delay: flows.calls.mos, drop-tail: flows.calls.mos in drop-tail}
    R's link use: &r-use {Rate-Delay: rate.use, drop-tail: rate.use in drop-tail}
  - &web-plots
    The long flows' link use: *r-use
    Web goodput: {Rate-Delay: flows.web.goodput_bps, drop-tail: flows.web.goodput_bps in drop-tail}
    Web loss: {Rate-Delay: delay.loss, drop-tail: delay.loss in drop-tail}
  - &flush-plots
    D's longest delay: {with the flush: delay.delay_max_s, without: delay.delay_max_s in keep}
    D's loss: {with the flush: delay.loss, without: delay.loss in keep}

experiments:
  rate-delay-dumbbell: &first
    <<: *dumbbell
    covers: [R1]
    title: Fig. 9. 100 long flows in each class, each way
    cases: {papers: {}, ours: *ours}
    claims:
      - *split
      - *held
      - &full {says: Link use, paper: full, of: utilization, least: 97%}
      - &r-delay {says: R's longest delay, paper: about 375 ms, of: rate.delay_max_s, near: 375ms}
      - {<<: *split, says: "With our rules, R's rate over D's", of: split_ratio in ours}
      - {<<: *held, says: "With our rules, D's longest delay", of: delay.delay_max_s in ours}
    plots:
      Throughput: &throughput {R: rate.throughput_bps@time, D: delay.throughput_bps@time}
      D's delay: {longest: delay.delay_max_s@time, mean: delay.delay_mean_s@time}

  rate-delay-changes:
    <<: *dumbbell
    covers: [R2]
    title: Fig. 10. Flows come and go
    notes:
      - The paper gives no end. The last phase lasts 20 s, like most. A phase's first 5 s are left out.
      - There is no reverse traffic, since the link is said to carry only D for a time.
      - For 20 R and 100 D flows the paper reads 1:2, where its equations give the goal, 0.4.
    set:
      duration: 180s
      traffic:
        r: {<<: *r, stop: 100s}
        r-again: {<<: *r, flows: 20, start: 140s}
        r-last: {<<: *r, flows: 80, start: 160s}
        d: {<<: *d, flows: 20, start: 20s}
        d-early: {<<: *d, flows: 30, start: 20s, stop: 60s}
        d-more: {<<: *d, flows: 50, start: 40s, stop: 60s}
        d-again: {<<: *d, flows: 80, start: 80s}
    sweep: {seconds: [25-40, 45-60, 65-80, 85-100, 145-160, 165-180], due: [4, 2, 10, 2, 0.4, 2]}
    reduced: {policy.link.rate: 10Mbit, load: 0.1, $d: 100ms}
    quick: {policy.link.rate: 5Mbit}
    claims:
      - says: R's rate over D's
        paper: "4, 2, 10, 2, 0.5, 2"
        of: rate.throughput_bps@$seconds / delay.throughput_bps@$seconds
        near: $due
        cause: >-
          D's small buffer leaves part of its share unused, which R takes. The paper's 0.5 for 0.4 shows the same.
      - {says: The two classes' rate, paper: a full link, of: throughput_bps@$seconds, least: 97Mbit}
      - {says: D's rate while it is alone, paper: not a full link, of: delay.throughput_bps@105-140, under: 97Mbit, at: [25-40]}
      - {<<: *held, at: [25-40]}
    plots: {Throughput: *throughput}

  rate-delay-with-web: &web-sweep
    <<: *with-web
    covers: [R3]
    title: Fig. 11. Web traffic in both classes
    sweep: {web: [1/s, 50/s, 150/s, 400/s]}
    claims: [*split, *held, {says: D's loss, paper: rises, of: delay.loss, trend: rises}]
    plots: *three-plots

  rate-delay-capacity:
    <<: *with-web
    covers: [R4]
    title: Fig. 12. Links of 1 Mbit/s to 1 Gbit/s
    sweep: {link: [1Mbit, 10Mbit, 30Mbit, 100Mbit, 1Gbit]}
    set: {policy.link.rate: $link}
    reduced: {load: 0.2, duration: 15s}
    targets: [sim]
    claims:
      - <<: *split
        at: [10Mbit, 30Mbit, 100Mbit, 1Gbit]
        cause: >-
          At 10 Mbit/s the web traffic alone is twice the link, and Eq. 10 shuts D out. At 1 Gbit/s its flows cannot fill their
          share through a buffer of 10 ms.
      - {says: D's link use, paper: shut out, of: delay.use, most: 5%, at: [1Mbit]}
      - says: D's packets over the bound
        paper: none
        of: delay.max_delay.late_packets
        most: 0
        at: [10Mbit, 30Mbit, 100Mbit, 1Gbit]
        cause: >-
          None was late, but in one run at 10 Mbit/s D sent nothing.
      - {says: D's loss, paper: falls, of: delay.loss, trend: falls}
    plots: *three-plots

  rate-delay-bounds:
    <<: *with-web
    covers: [R5]
    title: Fig. 13. Bounds of 3 to 15 ms
    sweep: {d: [3ms, 6ms, 10ms, 15ms], loss: [8.4%, 0%, 0%, 5.8%]}
    claims:
      - *split
      - *held
      - {says: D's loss, paper: falls, of: delay.loss, trend: falls}
      - says: D's loss at the ends
        paper: about 8.4 % and 5.8 %
        of: delay.loss
        near: $loss
        within: 25%
        at: [3ms, 15ms]
        cause: &smoother >-
          D loses less with a small buffer than the paper's does. The cause was not established.
    plots: *three-plots

  rate-delay-providers:
    <<: *legacy
    covers: [R6]
    title: Fig. 15. A legacy provider feeds one that runs the service
    claims:
      - {says: An R flow's goodput, paper: rises, of: rate.flow_bps, trend: rises}
      - {says: A D flow's goodput, paper: rises, of: delay.flow_bps, trend: rises}
      - {says: D's loss, paper: falls, of: delay.loss, trend: falls}
      - says: D's loss at the low end
        paper: 25 %
        of: delay.loss
        near: 25%
        within: 25%
        at: [5%]
        cause: *smoother
      - *held
    plots: {<<: *three-plots, A flow's goodput: {R: rate.flow_bps, D: delay.flow_bps}}

  rate-delay-round-trips:
    <<: *both-isps
    covers: [R7]
    title: Fig. 16. Two providers, and round trips of up to 1.5 s
    sweep: {longest: [80ms, 300ms, 1500ms], rtt: [64ms-80ms, 64ms-300ms, 64ms-1500ms]}
    claims:
      - *split
      - <<: *split
        says: At z1-z2
        of: "s1:3.split_ratio"
        cause: &not-full >-
          With 100 Mbit/s at y1-y2, z1-z2 is only two thirds used. It passes on what y1-y2 allows, with all of the web traffic.
      - *held
      - *held-at-z
      - {says: D's loss, paper: falls, of: delay.loss, trend: falls}
    plots: *three-plots

  rate-delay-more-d:
    <<: *both-isps
    covers: [R8]
    title: Fig. 17. More long flows in D
    sweep: {times: [0.4, 1, 2, 5], n: [20, 50, 100, 250]}
    claims:
      - {says: D's link use, paper: grows, of: delay.use, trend: rises}
      - {says: At z1-z2, paper: grows, of: "s1:3.delay.use", trend: rises}
      - says: "R over D at z1-z2, of that at y1-y2"
        paper: parity comes later
        of: "s1:3.split_ratio / split_ratio"
        over: 1
        at: [2, 5]
        cause: *not-full
      - &d-slows {says: A D flow's goodput, paper: falls, of: flows.d.goodput_bps, trend: falls}
      - &r-slows {says: An R flow's goodput, paper: falls, of: flows.r.goodput_bps, trend: falls}
      - &r-loses {says: R's loss, paper: rises, of: rate.loss, trend: rises}
      - &d-loses {says: D's loss, paper: rises, of: delay.loss, trend: rises}
      - *held
    plots: &isp-plots {<<: *three-plots, Link use at z1-z2: {R: "s1:3.rate.use", D: "s1:3.delay.use"}}

  rate-delay-more-r:
    <<: *both-isps
    covers: [R9]
    title: Fig. 18. More long flows in R
    sweep: {times: [0.4, 1, 2, 5], r: [20, 50, 100, 250]}
    claims:
      - {says: R's link use, paper: grows, of: rate.use, trend: rises}
      - {says: At z1-z2, paper: grows, of: "s1:3.rate.use", trend: rises}
      - *d-slows
      - *r-slows
      - *r-loses
      - *d-loses
      - *held
    plots: *isp-plots

  rate-delay-r-sizes:
    <<: *sized
    covers: [R10]
    title: Fig. 19. R's packets of 100 to 1500 bytes
    sweep: {r_size: [100B, 1000B, 1500B]}
    cases: {varied: {}, usual: {$r_size: 1000B}}
    claims:
      - <<: *split
        cause: &unused >-
          Under the paper's drop-tail, with long queues both ways, R's flows back off together and leave part of their share to D, or idle.
      - *held
      - {says: "D's loss, of that with 1000 bytes", paper: hardly moves, of: delay.loss / delay.loss in usual, near: 1, within: 25%}
    plots: *three-plots

  rate-delay-d-sizes:
    <<: *sized
    covers: [R11]
    title: Fig. 20. D's packets of 100 to 1500 bytes
    sweep: {d_size: [100B, 1000B, 1500B]}
    claims:
      - <<: *split
        cause: *unused
      - *held
      - *d-loses
    plots: *three-plots

  rate-delay-flush:
    <<: *web-sweep
    covers: [R12]
    title: Fig. 21. R3 without the flush
    cases: {flush: {}, keep: *keep}
    claims:
      - {says: D's longest delay without the flush, paper: over d, of: delay.delay_max_s in keep, over: $d, at: [50/s, 150/s, 400/s]}
      - {says: With the least web traffic, paper: within d, of: delay.delay_max_s in keep, most: $d, at: [1/s]}
      - &like-loss {says: "D's loss, of that with the flush", paper: about the same, of: delay.loss in keep / delay.loss, near: 1}
    plots: *flush-plots

  rate-delay-flush-providers:
    <<: *legacy
    covers: [R13]
    title: Fig. 22. R6 without the flush
    cases: {flush: {}, keep: *keep}
    claims:
      - {says: D's longest delay without the flush, paper: over d at half the points, of: delay.delay_max_s in keep, over: $d, points: 50%}
      - <<: *like-loss
        at: [25%, 50%, 90%]
        cause: >-
          With most flows in D its queue is long, and the flush takes a point more of its packets.
      - says: "At the low end, the difference in D's loss"
        paper: 3 %
        of: delay.loss in keep - delay.loss
        near: 0%
        within: 0.03
        at: [5%]
        cause: >-
          In one run of five D's count dipped, Eq. 10 shut it out, and its flows never came back. In the others the two agree.
    plots: *flush-plots

  rate-delay-arriving-calls:
    <<: *voice
    covers: [R14]
    title: 500 calls arrive, one a second
    set: {duration: 600s, traffic.calls.flows: 500, traffic.calls.stagger: 500s, $back: 500, traffic.calls-back.stagger: 500s}
    reduced: {policy.link.rate: 20Mbit, policy.rate-delay.buffer: fitted, load: 0.2, duration: 15s, warmup: 5s, traffic.calls.stagger: 1s,
              traffic.calls-back.stagger: 1s}
    claims:
      - {says: MOS, paper: "4.16", of: flows.calls.mos, near: 4.16, within: 0.2}
      - says: Under drop-tail
        paper: "2.97"
        of: flows.calls.mos in drop-tail
        near: 2.97
        within: 0.2
        cause: &kinder >-
          Our drop-tail is kinder to calls. It holds 120 to 150 ms on average, drops 0.03 % of their small packets, and the
          playout follows it without loss. A buffer counted in packets gives 3.8.
      - {says: R's link use, paper: "84.45 %, printed as D's", of: rate.use, near: 84.45%, within: 5%}
      - {says: Under drop-tail, paper: 83.85 %, of: rate.use in drop-tail, near: 83.85%, within: 5%}
    plots: {D's delay: {Rate-Delay: delay.delay_mean_s@time, drop-tail: delay.delay_mean_s@time in drop-tail}}

  rate-delay-codecs:
    <<: *voice
    covers: [R15]
    title: Fig. 24. Three codecs, and calls with round trips of 30 to 800 ms
    notes: [*playout, "A call's round trip does not change what it sends, so the 100 calls of one run have all six."]
    set:
      traffic:
        <<: *voice-traffic
        30ms: {<<: &some {<<: *calls, flows: 17, codec: $codec}, rtt: 30ms}
        50ms: {<<: *some, rtt: 50ms}
        100ms: {<<: *some, rtt: 100ms}
        300ms: {<<: *some, rtt: 300ms}
        400ms: {<<: *some, rtt: 400ms, flows: 16}
        800ms: {<<: *some, rtt: 800ms, flows: 16}
    sweep: {calls: [30ms, 50ms, 100ms, 300ms, 400ms, 800ms]}
    cases:
      amr: {$codec: amr}
      g711: {$codec: g711}
      g729a: {$codec: g729a}
      amr-tail: {<<: *drop-tail, $codec: amr}
      g711-tail: {<<: *drop-tail, $codec: g711}
      g729a-tail: {<<: *drop-tail, $codec: g729a}
    claims:
      - {says: AMR's MOS, paper: medium up to 300 ms, of: flows.$calls.mos, least: 3.6, at: [30ms, 50ms, 100ms, 300ms]}
      - {says: G.711's, paper: up to 400 ms, of: flows.$calls.mos in g711, least: 3.6, at: [30ms, 50ms, 100ms, 300ms, 400ms]}
      - {says: G.729A's, paper: up to 300 ms, of: flows.$calls.mos in g729a, least: 3.6, at: [30ms, 50ms, 100ms, 300ms]}
      - {says: "Under drop-tail, AMR's", paper: medium up to 50 ms, of: flows.$calls.mos in amr-tail, least: 3.6, at: [30ms, 50ms]}
      - says: "Under drop-tail, AMR's"
        paper: and no further
        of: flows.$calls.mos in amr-tail
        under: 3.6
        at: [100ms, 300ms, 400ms, 800ms]
        cause: *kinder
      - {says: "Under drop-tail, G.711's", paper: up to 100 ms, of: flows.$calls.mos in g711-tail, least: 3.6, at: [30ms, 50ms, 100ms]}
      - {says: "Under drop-tail, G.711's", paper: and no further, of: flows.$calls.mos in g711-tail, under: 3.6, at: [300ms, 400ms, 800ms]}
      - says: "Under drop-tail, G.729A's"
        paper: never medium
        of: flows.$calls.mos in g729a-tail
        under: 3.6
        cause: *kinder
      - {says: "AMR's MOS, less that under drop-tail", paper: higher throughout, of: flows.$calls.mos - flows.$calls.mos in amr-tail, over: 0}
      - {<<: *same-r, of: rate.use / rate.use in amr-tail, at: [30ms]}
    plots:
      MOS:
        AMR: flows.$calls.mos
        G.711: flows.$calls.mos in g711
        G.729A: flows.$calls.mos in g729a
        AMR under drop-tail: flows.$calls.mos in amr-tail
        G.711 under drop-tail: flows.$calls.mos in g711-tail
        G.729A under drop-tail: flows.$calls.mos in g729a-tail

  rate-delay-calls-and-web:
    <<: *voice
    covers: [R16]
    title: Fig. 25. Calls beside more web traffic
    sweep: {web: [1/s, 50/s, 100/s, 150/s]}
    claims:
      - <<: *better
        cause: &crowded >-
          The web traffic in D then wants more than D's share, so the calls lose 4 to 13 %. And our drop-tail is kinder to them
          than the paper's.
      - *same-r
    plots: *voice-plots

  rate-delay-calls-and-flows:
    <<: *voice
    covers: [R17]
    title: Fig. 26. Calls beside 100 to 500 long flows
    set: {traffic.r.flows: $flows, traffic.r-back.flows: $flows}
    sweep: {flows: [100, 300, 500], mos: [4.14, 0, 2.5]}
    claims:
      - says: MOS at the ends
        paper: 4.14 and 2.5
        of: flows.calls.mos
        near: $mos
        within: 0.2
        at: [100, 500]
        cause: *crowded
      - {says: MOS, paper: falls, of: flows.calls.mos, trend: falls}
      - <<: *better
        points: 66%
        cause: *crowded
      - *same-r
    plots: *voice-plots

  rate-delay-voice:
    <<: *voice
    covers: [R18]
    title: Fig. 27. 100 to 500 calls
    set: {traffic.calls.flows: $calls}
    sweep: {calls: [100, 300, 500], back: [100, 300, 500]}
    claims:
      - {says: MOS, paper: 4.14 to 4.16, of: flows.calls.mos, near: 4.15, within: 0.2}
      - says: Under drop-tail
        paper: 3.01 to 3.13
        of: flows.calls.mos in drop-tail
        near: 3.07
        within: 0.2
        cause: *kinder
      - {says: R's link use, paper: 82 to 87 %, of: rate.use, near: 84.5%, within: 8%}
      - *same-r
      - *held
    plots: *voice-plots

  rate-delay-partial:
    <<: *voice
    covers: [R19]
    title: Fig. 28. The service at none, one or both of two bottlenecks
    notes:
      - *playout
      - The paper gives no rates. Both links have 100 Mbit/s, and traffic goes one way. The 50 calls of one run have all four round trips.
    set:
      topology: line
      traffic:
        r: {<<: &fifty {<<: *r, flows: 50, rtt: 64ms-300ms}, to: h4}
        r-first: {<<: *fifty, from: h2, to: h5}
        r-second: {<<: *fifty, from: h3, to: h6}
        64ms: {<<: &dozen {<<: *calls, to: h4, flows: 13}, rtt: 64ms}
        150ms: {<<: *dozen, rtt: 150ms}
        300ms: {<<: *dozen, rtt: 300ms, flows: 12}
        500ms: {<<: *dozen, rtt: 500ms, flows: 12}
    sweep: {calls: [64ms, 150ms, 300ms, 500ms]}
    cases: {both: {}, one: {policy.ports: {"s2:3": {service: fifo}}}, drop-tail: *drop-tail}
    claims:
      - says: MOS with the service at none, one and both
        paper: rises with each
        of: [flows.$calls.mos in drop-tail, flows.$calls.mos in one, flows.$calls.mos]
        trend: rises
      - says: R's rate with it at one and both, of that under drop-tail
        paper: the same
        of: [rate.use in one / rate.use in drop-tail, rate.use / rate.use in drop-tail]
        near: 1
        within: 5%
        at: [64ms]
    plots: {MOS: {both: flows.$calls.mos, one: flows.$calls.mos in one, none: flows.$calls.mos in drop-tail}}

  rate-delay-web-load:
    <<: *browsing
    covers: [R20]
    title: Fig. 29. Web traffic in D, of 1 to 400 transfers a second
    sweep: {web: [1/s, 100/s, 250/s, 400/s]}
    claims:
      - <<: *gain
        paper: always more
        over: 1
        cause: >-
          At 1/s D has so few flows that Eq. 10 leaves it next to no buffer, and it loses 10 %. That may be the dip which the
          paper could not explain.
      - {says: Web goodput, paper: dips at 1/s, of: flows.web.goodput_bps, trend: rises, at: [1/s, 100/s]}
      - {says: Web goodput, paper: declines over 250/s, of: flows.web.goodput_bps, trend: falls, at: [250/s, 400/s]}
      - {<<: *same-r, at: [1/s, 100/s]}
      - says: "R's rate, of that under drop-tail"
        paper: less
        of: rate.use / rate.use in drop-tail
        under: 1
        at: [250/s, 400/s]
        cause: >-
          At 400/s the web traffic wants more than D's share, which holds it back more than drop-tail does.
    plots: *web-plots

  rate-delay-web:
    <<: *browsing
    covers: [R21]
    title: Fig. 30. Web traffic in D beside 50 to 600 long flows
    set: {traffic.r.flows: $flows, traffic.r-back.flows: $flows}
    sweep: {flows: [50, 100, 300, 600]}
    claims:
      - <<: *gain
        paper: 1.5 to 3.06
        least: 1.5
        cause: >-
          Beside 600 flows D's share is less than the web traffic wants, and it loses 24 %.
      - {says: "Web loss, of that under drop-tail", paper: more past 200 flows, of: delay.loss / delay.loss in drop-tail, over: 1, at: [300, 600]}
      - <<: *same-r
        cause: >-
          With 50 flows drop-tail leaves 7 % of the link idle, and the service 3.5 %.
    plots: *web-plots

  rate-delay-web-round-trips:
    <<: *browsing
    covers: [R22]
    title: Fig. 31. Web traffic with round trips of 30 to 500 ms
    set: {traffic.web.rtt: $own}
    sweep: {own: [30ms, 150ms, 500ms]}
    claims:
      - {<<: *gain, paper: "more, by less and less", over: 1, trend: falls}
      - *same-r
    plots: *web-plots

  rate-delay-parking-lot:
    <<: *browsing
    covers: [R23]
    title: Fig. 33. The service at none to all of five bottlenecks in a row
    notes:
      - The paper only draws the links. Each has 100 Mbit/s, and the service spreads from the first.
      - All reverse flows cross all five links, so only the first on their way has a queue.
    set:
      topology:
        hosts: [h1, h2, h3, h4, h5, h6]
        switches: [s1, s2, s3, s4, s5, s6]
        links:
          [["s1:3", "s2:1"], ["s2:3", "s3:1"], ["s3:3", "s4:1"], ["s4:3", "s5:1"], ["s5:3", "s6:1"],
           [h1, "s1:2"], [h2, "s2:2"], [h3, "s3:2"], [h4, "s4:2"], [h5, "s5:2"], [h6, "s6:2"]]
        managed: ["s1:3", "s2:3", "s3:3", "s4:3", "s5:3", "s6:1"]
      policy.ports:
        {"s1:3": {service: $a}, "s2:3": {service: $b}, "s3:3": {service: $c}, "s4:3": {service: $e}, "s5:3": {service: $f},
         "s6:1": {service: $f}}
      traffic:
        r: {<<: &twenty {<<: *r, flows: 20}, to: h6}
        r-back: {<<: *twenty, from: h6, to: h1}
        hop1: *twenty
        hop2: {<<: *twenty, from: h2, to: h3}
        hop3: {<<: *twenty, from: h3, to: h4}
        hop4: {<<: *twenty, from: h4, to: h5}
        hop5: {<<: *twenty, from: h5, to: h6}
        web: {<<: *web, dscp: ef, to: h6}
    values: {rtt: 74ms-300ms, d: 50ms, web: 100/s}
    sweep:
      links: [0, 1, 2, 3, 4, 5]
      a: [fifo, rate-delay, rate-delay, rate-delay, rate-delay, rate-delay]
      b: [fifo, fifo, rate-delay, rate-delay, rate-delay, rate-delay]
      c: [fifo, fifo, fifo, rate-delay, rate-delay, rate-delay]
      e: [fifo, fifo, fifo, fifo, rate-delay, rate-delay]
      f: [fifo, fifo, fifo, fifo, fifo, rate-delay]
    cases: {rd: {}, drop-tail: {$a: fifo, $b: fifo, $c: fifo, $e: fifo, $f: fifo}}
    targets: [sim]
    claims:
      - {says: Web goodput, paper: grows like a power, of: flows.web.goodput_bps, trend: rises}
      - says: An end-to-end long flow's goodput, of that under drop-tail
        paper: barely changes
        of: flows.r.goodput_bps / flows.r.goodput_bps in drop-tail
        near: 1
        within: 25%
    plots: {A long flow's goodput: {end to end: flows.r.goodput_bps}, Web goodput: {web: flows.web.goodput_bps}}

  rate-delay-udp:
    <<: *with-web
    covers: [R24]
    title: Fig. 34. UDP senders of 1 Mbit/s choose a class
    values: {rtt: 24ms-300ms, d: 10ms, web: 50/s}
    set: {traffic.udp: {kind: cbr, flows: $senders, rate: $rate, size: 1000B, stagger: 1s, from: h1, to: h2}}
    sweep: {senders: [1, 10, 20], rate: [1Mbit, 10Mbit, 20Mbit]}
    cases: {r: {}, d: {traffic.udp.dscp: ef}}
    claims:
      - {says: "A sender's goodput in R, of that in D", paper: always more, of: flows.udp.goodput_bps / flows.udp.goodput_bps in d, over: 1}
      - {<<: *held, of: delay.delay_max_s in d}
    plots:
      A sender's goodput: {in R: flows.udp.goodput_bps, in D: flows.udp.goodput_bps in d}
      D's loss: {senders in R: delay.loss, in D: delay.loss in d}

  rate-delay-greedy:
    <<: *voice
    covers: [R25]
    title: Fig. 35. A greedy TCP flow hides among calls
    notes: [*playout, 'The flow has the calls'' round trip. To gain "much" is taken as half as much again.']
    set: {traffic.greedy: {<<: *r, flows: 1, rtt: 150ms}}
    sweep: {web: [1/s, 150/s]}
    cases: {r: {}, d: {traffic.greedy.dscp: ef}, ours-r: *ours, ours-d: {<<: *ours, traffic.greedy.dscp: ef}}
    claims:
      - says: "Its goodput in D, of that in R"
        paper: much more
        of: flows.greedy.goodput_bps in d / flows.greedy.goodput_bps
        least: 1.5
        cause: >-
          At 150/s the web traffic has more than filled D's share, so there is nothing to take.
      - says: The rise in D's loss
        paper: a little
        of: delay.loss in d - delay.loss
        over: 0%
        under: 2%
        cause: >-
          One flow does not move D's loss by more than the runs differ.
      - {says: "With our rules, its goodput in D, of that in R", of: flows.greedy.goodput_bps in ours-d / flows.greedy.goodput_bps in ours-r, most: 1.1}
    plots:
      Its goodput:
        in R: flows.greedy.goodput_bps
        in D: flows.greedy.goodput_bps in d
        in D with our rules: flows.greedy.goodput_bps in ours-d
      D's loss: {flow in R: delay.loss, in D: delay.loss in d}

  rate-delay-decoys:
    <<: *dumbbell
    covers: [R26]
    title: Fig. 36. A sender in R adds one-packet flows
    notes:
      - A decoy has 1000 bytes. All of R's flows gain what the sender's does, so their mean stands for it.
      - At 400 a second the paper's equations give a gain of 31 %, so "much" is taken as 20 %.
    values: {rtt: 24ms-300ms, d: 10ms}
    set: {traffic.decoys: {kind: poisson, flows: 50000, rate: $rate, size: 1000B, from: h1, to: h2}}
    sweep: {decoys: [1/s, 100/s, 400/s], rate: [8kbit, 800kbit, 3200kbit]}
    cases: {papers: {}, honest: {traffic.decoys: null}, ours: *ours, ours-honest: {<<: *ours, traffic.decoys: null}}
    claims:
      - says: "Its goodput, of that without decoys"
        paper: much more
        of: flows.r.goodput_bps / flows.r.goodput_bps in honest
        least: 1.2
        at: [400/s]
        cause: >-
          The flows of ACKs count too, which the 31 % leaves out.
      - *d-loses
      - {says: "With our rules, its goodput, of that without decoys", of: flows.r.goodput_bps in ours / flows.r.goodput_bps in ours-honest, most: 1.1}
    plots:
      Its goodput: {the paper's rules: flows.r.goodput_bps, ours: flows.r.goodput_bps in ours}
      D's loss: {the paper's rules: delay.loss, ours: delay.loss in ours}

  rate-delay-both-ways:
    <<: *dumbbell
    title: R1's reverse direction, with our rules
    cases: {ours: *ours}
    claims:
      - {<<: *split, of: "s1:1.split_ratio"}
      - {<<: *held, of: "s1:1.delay.delay_max_s"}
      - {<<: *full, of: "s1:1.utilization"}

  rate-delay-dumbbell-linux:
    <<: *first
    covers: []
    title: R1 with Linux's Reno and our rules, once for 12 s
    scale: reduced
    targets: [embedded, bmv2]
    clock: virtual
    set: {duration: 12s}
    seeds: 1
    cases: {ours: *ours}
    claims:
      - *split
      - *held
      - *full
      - <<: *r-delay
        cause: Our rules drop R early, so its queue fills only during the start.
