title: Hurley, Le Boudec, Hamdi, Blazevic and Thiran, "The Asymmetric Best-Effort Service", EPFL SSC/1999/003
notes:
  - >-
    The paper only draws its network. Frames have ns-2's 1000 bytes and the round trip is 100 ms. The link has 2 Mbit/s: its
    offsets can only matter if the buffer takes about that long to drain, and its green delays imply a frame time of 4 ms.
  - RED is the paper's. It gives no queue for flat best effort, so that has the same RED.
  - Rates are read at the end, and count from the start. Unless a row says "by the paper's rules", the law is ours.

parts:
  - &green {kind: green, dscp: ef, flows: 15, size: 1000B, rtt: 100ms, stagger: 1s}
  - &blue {kind: tcp, flows: 15, size: 1000B, rtt: 100ms, stagger: 1s, from: h2}
  - &base
    scenario:
      policy:
        link: {rate: 2Mbit, buffer: 60 packets}
        service: abe
        abe: {green: green, beta: 3, blue_offset: $offset, rtt: 100ms}
        red: {thresholds: [0%, 66.7%], max_p: 0.2, weight: 0.02, gentle: false}
        classes: {green: {match: {dscp: ef}}, blue: {default: true}}
      duration: 300s
      traffic: {green: *green, blue: *blue}
    values: {offset: 100ms}
    seeds: 4
    reduced: {duration: 30s}
    quick: {duration: 4s}
  - &flat {policy.service: red, $offset: 100ms}
  - &papers {policy.abe.steering: published}
  - &uncounted {policy.abe.steering: corrected}
  - &no-counts
    {says: "Without counting the flows, as on Tofino", of: blue.throughput_bps in uncounted / green.throughput_bps in uncounted}
  - &ratio {says: Blue over green, paper: "2.384", of: blue.throughput_bps / green.throughput_bps, near: 3}

experiments:
  abe-one-flow:
    <<: *base
    covers: [A1]
    title: One flow of each colour
    set: {traffic.green.flows: 1, traffic.blue.flows: 1}
    values: {offset: 200ms}
    cases: {abe: {}, flat: *flat}
    claims:
      - {<<: *ratio, paper: "2.674"}
      - {says: Under flat best effort, paper: "1.08", of: blue.throughput_bps in flat / green.throughput_bps in flat, near: 1.08, within: 25%}
      - {says: Green's mean delay, paper: 1.6 ms, of: green.delay_mean_s, near: 1.6ms, within: 25%}
      - {says: Its standard deviation, paper: 1.3 ms, of: green.delay_sd_s, near: 1.3ms, within: 25%}
      - says: "Under flat best effort, the mean"
        paper: 7.4 ms
        of: green.delay_mean_s in flat
        near: 7.449ms
        within: 25%
        cause: &not-given >-
          The paper gives neither its round trip nor its flat queue.
      - says: And the standard deviation
        paper: 8 ms
        of: green.delay_sd_s in flat
        near: 8ms
        within: 25%
        cause: *not-given
      - {says: "Blue's rate, of that under flat best effort", paper: more, of: blue.throughput_bps / blue.throughput_bps in flat, over: 1}
    plots:
      Fig. 2, throughput: &throughput {blue: blue.throughput_bps@time, green: green.throughput_bps@time}
      Fig. 3, green's delays: {ABE: green.delays@cdf, flat: green.delays@cdf in flat}

  abe-15-flows: &fifteen
    <<: *base
    covers: [A2]
    title: Fifteen flows of each colour
    cases: {abe: {}, flat: *flat, papers: *papers, uncounted: *uncounted}
    claims:
      - *ratio
      - *no-counts
      - says: By the paper's rules
        paper: "2.384"
        of: blue.throughput_bps in papers / green.throughput_bps in papers
        near: 2.384
        within: 25%
        cause: &regime >-
          At these losses Eq. 7 overshoots, and green loses 58 % with either RED. So the paper's network must have been less
          congested than the one that we assumed.
      - {says: Under flat best effort, paper: "1.014", of: blue.throughput_bps in flat / green.throughput_bps in flat, near: 1.014, within: 25%}
      - &use {says: Link use, of: utilization}
    plots: {"Fig. 8, throughput": *throughput}

  abe-jitter:
    <<: *base
    covers: [A3]
    title: Green's delays as the offset grows
    sweep: {offset: [100ms, 200ms, 300ms]}
    cases: {abe: {}, flat: *flat}
    claims:
      - {says: The standard deviation of green's delay, paper: narrows, of: green.delay_sd_s, trend: falls}
      - {says: Of that under flat best effort, paper: much less, of: green.delay_sd_s / green.delay_sd_s in flat, most: 0.5}
      - {says: Runs in which the jitter verdict held, of: green.green_jitter.held, least: 1}
    plots:
      Fig. 9, green's delays: {flat: green.delays@cdf in flat, $offset: green.delays@cdf}

  abe-offsets:
    <<: *base
    covers: [A4]
    title: The ratio as the offset grows
    sweep: {offset: [0ms, 100ms, 200ms, 300ms]}
    cases: {abe: {}, papers: *papers, uncounted: *uncounted}
    claims:
      - {<<: *ratio, paper: 2.384 at 100 ms}
      - *no-counts
      - says: By the paper's rules
        paper: blue stays ahead, by less and less
        of: blue.throughput_bps in papers / green.throughput_bps in papers
        over: 1
        trend: falls
    plots:
      Fig. 10, blue over green:
        ours: blue.throughput_bps / green.throughput_bps
        ours without counting the flows: blue.throughput_bps in uncounted / green.throughput_bps in uncounted
        the paper's rules: blue.throughput_bps in papers / green.throughput_bps in papers

  abe-usual-red:
    <<: *base
    covers: [A5]
    title: RED with its usual settings
    notes: ["The paper does not give them. These are ns-2's: 5 and 15 packets, 0.1 and 0.002."]
    cases:
      usual: {<<: *papers, policy.red: &usual {thresholds: [8.3%, 25%], max_p: 0.1, weight: 0.002, gentle: false}}
      papers: *papers
      ours: {policy.red: *usual}
    claims:
      - says: "By the paper's rules, blue over green"
        paper: poorly held
        of: blue.throughput_bps / green.throughput_bps
        under: 2.384
        cause: *regime
      - says: Green's loss over blue's, with the paper's RED and with the usual
        paper: forced drops take both alike
        of: [green.loss in papers / blue.loss in papers, green.loss / blue.loss]
        trend: falls
      - {says: "By our law, blue over green", of: blue.throughput_bps in ours / green.throughput_bps in ours}

  abe-15-flows-linux:
    <<: *fifteen
    covers: []
    title: A2 with Linux's Reno, once for 120 s
    scale: reduced
    targets: [embedded, bmv2]
    clock: virtual
    set: {duration: 120s}
    seeds: 1
    cases: {abe: {}}
    claims: [*ratio, *use]

  abe-one-colour:
    <<: &brief {<<: *base, seeds: 1, set: {duration: 60s, warmup: 5s}, quick: {duration: 4s, warmup: 1s}}
    title: Fifteen flows of one colour, alone
    cases: {green: {traffic.blue: null}, blue: {traffic.green: null}}
    claims:
      - {says: Link use by green and by blue, paper: the whole link, of: [utilization, utilization in blue], least: 90%}

  abe-green-source:
    <<: *brief
    title: The green source against TCP under flat best effort
    cases: {red: *flat, drop-tail: {policy.service: fifo}}
    claims:
      - says: Green's part of the link, under RED and drop-tail
        paper: a fair share
        of: [green.use, green.use in drop-tail]
        near: 50%
        within: 25%

  abe-estimates:
    <<: *brief
    title: The appendix's dropper, with each of its two corrections
    notes: ["The appendix gives none of its constants, and no results. docs/abe.md has those in use."]
    cases: {peak: {policy.abe.dropper: estimates}, balance: {policy.abe.dropper: estimates, policy.abe.correction: balance}}
    claims:
      - {says: Blue over green, of: [blue.throughput_bps / green.throughput_bps, blue.throughput_bps in balance / green.throughput_bps in balance]}
      - {says: Green's mean delay, of: [green.delay_mean_s, green.delay_mean_s in balance]}
      - {says: Link use, of: [utilization, utilization in balance]}
