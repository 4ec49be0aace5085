title: >-
  Pletka, Droz and Stiller, "A Buffer-Management Scheme for Bandwidth and Delay Differentiation using a Virtual
  Scheduler", ICN 2001
notes:
  - >-
    The paper gives no packet size, round trip or numbers of sources. Packets have 500 bytes, and best effort is ten flows
    with a round trip of 40 ms. Every run lasts D6's 100 s.
  - >-
    Half of each precedence is at a constant rate, and half in two sources that are on for 25 ms in 100, with ns-2's Pareto
    shape of 1.5. A precedence's loss is that of its constant source.
  - Early drops start at half of an AF queue's limit, as the paper advises. A load is of a class's 2 Mbit/s.

parts:
  - &steady {kind: cbr, size: 500B, stagger: 10ms}
  - &bursty {kind: onoff, size: 500B, flows: 2, on: 25ms, off: 75ms, shape: 1.5}
  - &base
    scenario:
      policy:
        link: {rate: 10Mbit, buffer: 160kB}
        service: random-drop
        random-drop: {scheduler: virtual, flow_thresholds: mark}
        classes:
          ef: {match: {dscp: ef}, thresholds: [20%, 20%]}
          af1: {match: {dscp: [af11, af12, af13]}, thresholds: [20%, 40%], precedences: {af11: 100%, af12: 80%, af13: 60%}}
          af2: {match: {dscp: [af21, af22, af23]}, thresholds: [20%, 40%], precedences: {af21: 100%, af22: 80%, af23: 60%}}
          af3: {match: {dscp: [af31, af32, af33]}, thresholds: [20%, 40%], precedences: {af31: 100%, af32: 80%, af33: 60%}}
          be: {default: true, thresholds: [40%, 100%], precedences: {be: 40%}}
      duration: 100s
      warmup: 2s
      traffic:
        telnet: {kind: telnet, dscp: ef, flows: 10, rtt: 40ms}
        tcp: {kind: tcp, flows: 10, size: 500B, rtt: 40ms, stagger: 1s, from: h2}
        af11: {<<: *steady, dscp: af11, rate: $one}
        af12: {<<: *steady, dscp: af12, rate: $one}
        af13: {<<: *steady, dscp: af13, rate: $one}
        af21: {<<: *steady, dscp: af21, rate: $two}
        af22: {<<: *steady, dscp: af22, rate: $two}
        af23: {<<: *steady, dscp: af23, rate: $two}
        af31: {<<: *steady, dscp: af31, rate: $three}
        af32: {<<: *steady, dscp: af32, rate: $three}
        af33: {<<: *steady, dscp: af33, rate: $three}
        bursts11: {<<: *bursty, dscp: af11, rate: $one}
        bursts12: {<<: *bursty, dscp: af12, rate: $one}
        bursts13: {<<: *bursty, dscp: af13, rate: $one}
        bursts21: {<<: *bursty, dscp: af21, rate: $two}
        bursts22: {<<: *bursty, dscp: af22, rate: $two}
        bursts23: {<<: *bursty, dscp: af23, rate: $two}
        bursts31: {<<: *bursty, dscp: af31, rate: $three}
        bursts32: {<<: *bursty, dscp: af32, rate: $three}
        bursts33: {<<: *bursty, dscp: af33, rate: $three}
    packets: true
    reduced: {duration: 20s}
    quick: {duration: 2s, warmup: 0.5s}
  # Each of a class's six sources sends a sixth of its load.
  - &to-150 {load: [50%, 100%, 125%, 150%], one: &sixths [167kbit, 333kbit, 417kbit, 500kbit], two: *sixths, three: *sixths}
  - &to-200 {load: [50%, 100%, 150%, 200%], one: &wider [167kbit, 333kbit, 500kbit, 667kbit], two: *wider, three: *wider}
  - &delays [af1.delay_mean_s, af2.delay_mean_s, af3.delay_mean_s]
  - &rates {AF1: af1.throughput_bps, AF2: af2.throughput_bps, AF3: af3.throughput_bps, best effort: be.throughput_bps}
  - &waits {AF1: af1.delay_mean_s, AF2: af2.delay_mean_s, AF3: af3.delay_mean_s, best effort: be.delay_mean_s}
  - &precedences {AF11: flows.af11.loss, AF12: flows.af12.loss, AF13: flows.af13.loss}

experiments:
  random-drop-schedulers:
    <<: *base
    covers: [D1]
    title: With one FIFO, and with fair queueing
    sweep: *to-150
    cases: {fcfs: {policy.random-drop.scheduler: fcfs}, wfq: {policy.random-drop.scheduler: wfq}}
    claims:
      - {says: "FCFS: the loss of AF1 to AF3", paper: ordered, of: [af1.loss, af2.loss, af3.loss], trend: rises, at: [125%, 150%]}
      - {says: "FCFS: AF3's delay over AF1's", paper: the same, of: af3.delay_mean_s / af1.delay_mean_s, near: 1}
      - says: "SCFQ: the rates of AF1 to AF3, of best effort's"
        paper: by weight
        of:
          [af1.throughput_bps in wfq / be.throughput_bps in wfq, af2.throughput_bps in wfq / be.throughput_bps in wfq,
           af3.throughput_bps in wfq / be.throughput_bps in wfq]
        near: 1
        within: 5%
        at: [150%]
      - says: "SCFQ: their longest delays"
        paper: capped by the threshold
        of: [af1.delay_max_s in wfq, af2.delay_max_s in wfq, af3.delay_max_s in wfq]
        most: 256ms
      - {says: Best effort's rate under both, paper: its share, of: [be.throughput_bps, be.throughput_bps in wfq], least: 2Mbit}
      - {says: "FCFS: AF11 loses less than AF12", paper: they differ, of: flows.af12.loss - flows.af11.loss, over: 0%, at: [125%, 150%]}
      - says: "FCFS: AF13's loss over AF12's"
        paper: only two precedences differ
        of: flows.af13.loss / flows.af12.loss
        near: 1
        within: 25%
        at: [125%, 150%]
        cause: >-
          Among marked packets, ours still drops the lower precedence first, so all three differ.
    plots:
      Fig. 7, rates under FCFS: *rates
      Fig. 7, rates under SCFQ:
        {AF1: af1.throughput_bps in wfq, AF2: af2.throughput_bps in wfq, AF3: af3.throughput_bps in wfq, best effort: be.throughput_bps in wfq}
      Fig. 8, delays: {AF1 under FCFS: af1.delay_mean_s, AF1 under SCFQ: af1.delay_mean_s in wfq, AF3 under SCFQ: af3.delay_mean_s in wfq}
      Fig. 9, loss under FCFS: *precedences

  random-drop-unmarked:
    <<: *base
    covers: [D2]
    title: Without marks
    notes: ["Without marks, a packet over its flow's threshold is dropped."]
    sweep: *to-150
    cases:
      fcfs: {policy.random-drop: {scheduler: fcfs, flow_thresholds: drop}}
      wfq: {policy.random-drop: {scheduler: wfq, flow_thresholds: drop}}
      marked: {policy.random-drop.scheduler: wfq}
    claims:
      - says: Best effort's rate under FCFS and SCFQ
        paper: under its share
        of: [be.throughput_bps, be.throughput_bps in wfq]
        under: 2Mbit
        at: [150%]
      - {says: "Its swing under SCFQ, of that with marks", paper: it oscillates, of: be.swing in wfq / be.swing in marked, over: 1, at: [150%]}
    plots:
      Best effort under SCFQ at the highest load: {without marks: be.throughput_bps@time in wfq, with marks: be.throughput_bps@time in marked}

  random-drop-virtual:
    <<: *base
    covers: [D3]
    title: The virtual scheduler
    notes: ["Pareto bursts leave the classes' loads unequal within one run, so there are five."]
    seeds: 5
    sweep: *to-200
    claims:
      - {says: The delays of AF1 to AF3, paper: AF3 waits least, of: *delays, trend: falls, at: [150%, 200%]}
      - {says: Their longest delays, paper: bounded, of: [af1.delay_max_s, af2.delay_max_s, af3.delay_max_s], most: 256ms}
      - {says: "The loss of AF2 and AF3, of AF1's", paper: alike, of: [af2.loss / af1.loss, af3.loss / af1.loss], near: 1, within: 25%, at: [150%, 200%]}
      - {says: AF13 loses more than AF11, paper: two precedences differ, of: flows.af13.loss - flows.af11.loss, over: 0%, at: [150%, 200%]}
      - says: The rates of AF1 to AF3, of best effort's
        paper: by weight
        of: [af1.throughput_bps / be.throughput_bps, af2.throughput_bps / be.throughput_bps, af3.throughput_bps / be.throughput_bps]
        near: 1
        within: 5%
        at: [150%, 200%]
    plots: {"Fig. 10, delays": *waits, "Fig. 10, loss": *precedences, "Fig. 11, rates": *rates}

  random-drop-distributions:
    <<: *base
    covers: [D4]
    title: The distribution of delays at 200 %
    notes: ["A normal distribution has a skewness of 0 and a kurtosis of 3, and its 99.9th percentile is 3.09 deviations out."]
    seeds: 5
    values: {one: 667kbit, two: 667kbit, three: 667kbit}
    claims:
      - says: The deviation of AF3's delay, of AF1's and AF2's
        paper: AF3 varies least
        of: [af3.delay_sd_s / af1.delay_sd_s, af3.delay_sd_s / af2.delay_sd_s]
        under: 1
      - {says: Skewness of AF1 to AF3, paper: near normal, of: [af1.skewness_number, af2.skewness_number, af3.skewness_number], near: 0, within: 1}
      - says: Kurtosis
        paper: more peaked
        of: [af1.kurtosis_number, af2.kurtosis_number, af3.kurtosis_number]
        over: 3
        cause: &guard >-
          AF1 waits near its limit, where the guard cuts its distribution off, and the others have a tail towards theirs. The
          paper gives no ramp to compare with.
      - says: "The 99.9th percentile, in deviations"
        paper: shorter tails
        of: [af1.tail_number, af2.tail_number, af3.tail_number]
        under: 3.09
        cause: *guard
    plots:
      Figs. 12 and 13, delays: {AF1: af1.delays@cdf, AF2: af2.delays@cdf, AF3: af3.delays@cdf}

  random-drop-precedences:
    <<: *base
    covers: [D5]
    title: One class's load varies, and the others offer their share
    sweep: {load: [50%, 100%, 150%, 200%], one: *wider, three: *wider}
    values: {two: 333kbit}
    cases: {af1: {$three: 333kbit}, af3: {$one: 333kbit}}
    claims:
      - says: AF1 varies, its loss by precedence
        paper: all three differ
        of: [flows.af11.loss, flows.af12.loss, flows.af13.loss]
        trend: rises
        at: [150%, 200%]
      - says: AF3 varies, its loss by precedence
        paper: all three differ
        of: [flows.af31.loss in af3, flows.af32.loss in af3, flows.af33.loss in af3]
        trend: rises
        at: [150%, 200%]
      - {says: "AF3's delay, of AF1's at the same load", paper: less, of: af3.delay_mean_s in af3 / af1.delay_mean_s, under: 1, at: [150%, 200%]}
      - {says: "AF3's loss, of AF1's at the same load", paper: alike, of: af3.loss in af3 / af1.loss, near: 1, within: 25%, at: [200%]}
    plots:
      Fig. 14, delay of the class that varies: {AF1: af1.delay_mean_s, AF3: af3.delay_mean_s in af3}
      Fig. 14, AF1's loss: *precedences

  random-drop-overload: &overload
    <<: *base
    covers: [D6]
    title: Tail drops at 120 % load, beside RED
    notes:
      - A tail drop is one that comes while its queue or the buffer is 90 % full, or while every arrival is dropped.
      - Each AF class offers 160 %, which with best effort's share makes the paper's load. RED has its usual settings, and is not gentle.
    values: {one: 533kbit, two: 533kbit, three: 533kbit}
    cases:
      drd: {}
      red:
        policy.service: red
        policy.red: {gentle: false}
        policy.classes: {all: {default: true}}
      published: {policy.random-drop.steering: published}
    claims:
      - &tail {says: Tail drops among all drops, paper: 1.95 %, of: tail_share, under: 2%}
      - &three {says: AF1's loss by precedence, of: [flows.af11.loss, flows.af12.loss, flows.af13.loss], trend: rises}
      - &offered {says: Offered load, paper: 11.71 Mbit/s, of: offered_bps, near: 11.71Mbit, within: 5%}
      - {says: Under RED, paper: 11.98 Mbit/s, of: offered_bps in red, near: 11.98Mbit, within: 10%}
      - says: Tail drops among RED's drops
        paper: 67.4 %
        of: tail_share in red
        near: 67.4%
        within: 25%
        cause: >-
          The paper gives no settings for RED. With the usual ones, three drops in four still fall on the ramp.
      - {says: Early and tail drops, paper: "120,074 and 2,391, of smaller packets", of: [early_packets, tail_packets]}
      - {says: Tail drops without our guard near a queue's limit, of: tail_share in published}
    plots: {The queue: {random drop: queue_bytes@time, RED: queue_bytes@time in red}}

  random-drop-tags:
    <<: *base
    covers: [D7]
    title: The tags that the virtual scheduler needs
    notes: ["p4qos keeps sums, and no tags. These are the tags that the paper's scheduler would hold for the packets that were sent."]
    seeds: 5
    sweep: *to-200
    claims:
      - says: The most tags for each queued packet
        paper: at most 2
        of: tags_max_ratio
        most: 2
        cause: >-
          It is the worst instant of five runs. The two schedulers hold the same bytes, but not the same packets where small
          ones are among them.
      - says: "AF1's extra tags, of AF3's"
        paper: almost none
        of: af1.extra_tags_number / af3.extra_tags_number
        most: 0.1
        at: [150%, 200%]
        cause: >-
          At 150 % AF1 does not always wait longer than one FIFO would have it. At 200 % it does.
    plots:
      Fig. 15, extra tags: {AF1: af1.extra_tags_number, AF2: af2.extra_tags_number, AF3: af3.extra_tags_number}

  random-drop-overload-linux:
    <<: *overload
    covers: []
    title: D6 on stock BMv2 with Linux's Reno, for 20 s
    scale: reduced
    targets: [bmv2]
    clock: virtual
    set: {duration: 20s}
    cases: {drd: {}}
    claims: [*tail, *three, *offered]
    plots: {}
