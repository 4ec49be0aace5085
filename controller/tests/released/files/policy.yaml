# Every key of a policy.
$schema: policy.schema.json
format: 1
description: Voice, video and data
link: {rate: 2Mbit, buffer: 20 packets}
interval: 20ms
service: guarantees
relax: [ratios, rate, delay, loss]
marking: off
tolerance: {late: 1%, min_rate: 3%, delay: 12%, loss: 20%, rate: 6%}
heavy_hitters: {form: serial, stages: 2, buckets: 512, threshold: 10kB, period: 500ms, rounds: gaps}
abe: {green: voice, beta: 4, blue_offset: 150ms, dropper: estimates, rtt: 80ms}
rate-delay: {delay_class: voice, k: 3, max_delay: 25ms}
random-drop: {scheduler: wfq}
red: {thresholds: [20%, 60%], max_p: 0.2, weight: 0.01, ecn: false}
pi: {target: 50%, flows: 10, rtt: 90ms, ecn: false}
classes:
  voice: {match: {dscp: ef}, max_delay: 30ms, max_loss: 1%}
  video:
    match: [{tos: 136}, {proto: udp, sport: 5000-5100, dport: [sip, 6000]}]
    min_rate: 500kbit
    weight: 2
    set_dscp: af42
  web:
    match: {dscp: [af21, af22]}
    thresholds: [30%, 70%]
    precedences: {af21: 100%, af22: 80%}
  lab:
    match: [{src: 10.0.9.0/24, dst: 10.0.0.1-10.0.0.9}, {dst: "fd00:9::/64", vlan: 7, port: 1}]
    rate: 0.5x video
  bulk: {default: true, delay: 2x web, loss: 2x web}
ports:
  left:2: {untrusted: true}
  left:3: {link: {buffer: 25kB}, classes: {voice: {max_delay: 40ms}}}
