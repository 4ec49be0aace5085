# Each class waits twice as long as the one above it, and loses twice as much.
link: {rate: 20Mbit, buffer: 200 packets}
classes:
  gold: {match: {dscp: af41}}
  silver: {match: {dscp: af31}, delay: 2x gold, loss: 2x gold}
  bronze: {match: {dscp: af21}, delay: 2x silver, loss: 2x silver}
  bulk: {default: true, delay: 2x bronze, loss: 2x bronze}
