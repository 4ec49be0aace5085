# Four senders, and one managed output. Under --tofino-model each sender is in another of the switch's pipes.
#
# h1 -- 1+----+
# h2 --17| s1 |3==> h5        ==> is the managed output
# h3 --33|    |
# h4 --49+----+
hosts: [h1, h2, h3, h4, h5]
switches: [s1]
links:
  - [h1, "s1:1"]
  - [h2, "s1:17"]
  - [h3, "s1:33"]
  - [h4, "s1:49"]
  - ["s1:3", h5]
managed: ["s1:3"]
