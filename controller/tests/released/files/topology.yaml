# Every key of a topology.
$schema: topology.schema.json
format: 1
description: Two switches in a row
hosts:
  client: {ipv4: 10.0.1.1, ipv6: "fd00:1::1", mac: "02:00:00:00:01:01"}
  guest: {ipv4: 10.0.1.2}
  server: {ipv4: 10.0.2.1}
switches: [left, right]
links:
  - [client, left:1]
  - [guest, left:2]
  - {from: left:3, to: right:1, delay: 2ms, managed: true}
  - [right, server]
managed: [left:3]
