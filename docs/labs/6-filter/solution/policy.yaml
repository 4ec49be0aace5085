link: {rate: 20Mbit, buffer: 100 packets}
service: fifo
heavy_hitters: {form: parallel, stages: 4, buckets: 64, threshold: 25kB, period: 1s}
classes:
  large: {match: {dscp: af11}}
  small: {default: true}
