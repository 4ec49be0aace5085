# h1 --1+----+
#       | s1 |3==> h3        ==> is the managed output
# h2 --2+----+
hosts: [h1, h2, h3]
switches: [s1]
links:
  - [h1, "s1:1"]
  - [h2, "s1:2"]
  - ["s1:3", h3]
managed: ["s1:3"]
