description: For --tofino-model. The quickstart's classes, at 125 % load, move between the four pipes of a switch.
policy: quickstart
topology: four-pipes
duration: 14s
warmup: 2s
traffic:
  # Each class has a pipe to itself.
  - &voice {kind: poisson, dscp: ef, rate: 2Mbit, from: h1, start: 0s, stop: 6s}
  - &video {kind: poisson, dscp: af41, rate: 8Mbit, from: h2, start: 0s, stop: 6s}
  - &web {kind: poisson, dscp: af21, rate: 7.5Mbit, from: h3, start: 0s, stop: 6s}
  - &bulk {kind: poisson, rate: 7.5Mbit, from: h4, start: 0s, stop: 6s}
  # All come in by the pipe that had least.
  - {<<: *voice, from: h1, start: 6s, stop: 10s}
  - {<<: *video, from: h1, start: 6s, stop: 10s}
  - {<<: *web, from: h1, start: 6s, stop: 10s}
  - {<<: *bulk, from: h1, start: 6s, stop: 10s}
  # Each class is split unevenly.
  - {<<: *voice, from: h4, start: 10s, stop: 14s}
  - {<<: *video, from: h2, start: 10s, stop: 14s, rate: 5Mbit}
  - {<<: *video, from: h3, start: 10s, stop: 14s, rate: 3Mbit}
  - {<<: *web, from: h1, start: 10s, stop: 14s, rate: 1Mbit}
  - {<<: *web, from: h2, start: 10s, stop: 14s, rate: 6.5Mbit}
  - {<<: *bulk, from: h2, start: 10s, stop: 14s, rate: 4.5Mbit}
  - {<<: *bulk, from: h3, start: 10s, stop: 14s, rate: 2Mbit}
  - {<<: *bulk, from: h4, start: 10s, stop: 14s, rate: 1Mbit}
