# Two bottlenecks in a row. h1 sends to h4 across both, h2 to h5 across the first, h3 to h6 across the second.
#
# h1 --+----+      +----+      +----+-- h4
#      | s1 |3====>| s2 |3====>| s3 |          ==> is a managed output
# h2 --+----+      +----+      +----+-- h6
#                  |    |
#                  h3   h5
hosts: [h1, h2, h3, h4, h5, h6]
switches: [s1, s2, s3]
links:
  - [h1, "s1:1"]
  - [h2, "s1:2"]
  - ["s1:3", "s2:1"]
  - [h3, "s2:2"]
  - ["s2:3", "s3:1"]
  - ["s2:4", h5]
  - ["s3:2", h4]
  - ["s3:3", h6]
managed: ["s1:3", "s2:3"]
