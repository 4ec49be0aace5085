import pytest

from p4qos._policy import paths
from p4qos._policy.load import load_any
from p4qos._policy.scenario import Cable, End, Host
from support.documents import TOPOLOGY, refusal, saved

RING = {
    "hosts": ["a", "b", "c"],
    "switches": ["x", "y", "z"],
    "links": [["a", "x"], ["b", "y"], ["c", "z"], ["x", "y"], ["y", "z"], ["z", "x"]],
}


def test_ports_and_addresses_are_filled_in(tmp_path):
    topology = load_any(saved(tmp_path, TOPOLOGY))
    assert topology.hosts[2] == Host("c", "02:00:00:00:00:03", "10.0.0.3", "fd00::3")
    assert topology.cables[1:] == (
        Cable(End("b", 0), End("left", 2)),
        Cable(End("left", 7), End("right", 1), 0.005),
        Cable(End("right", 2), End("c", 0)),
    )
    assert topology.managed == (End("left", 7),)
    assert paths.delay_between_s(topology, "c", "a") == 0.005


def test_the_line_has_traffic_across_both_bottlenecks_and_across_each():
    line = load_any("line")
    first, second = End("s1", 3), End("s2", 3)
    crossed = [
        paths.managed_between(line, *pair)
        for pair in (("h1", "h4"), ("h2", "h5"), ("h3", "h6"), ("h4", "h1"))
    ]
    assert crossed == [(first, second), (first,), (second,), ()]


def test_a_ring_routes_by_the_fewest_hops_and_floods_along_a_tree():
    ring = load_any(RING)
    a, b, c = (host.mac for host in ring.hosts)
    assert paths.routes(ring) == {"x": {a: 1, b: 2, c: 3}, "y": {a: 2, b: 1, c: 3}, "z": {a: 3, b: 2, c: 1}}
    assert paths.flood_ports(ring) == {"x": (1, 2, 3), "y": (1, 2), "z": (1, 3)}


def test_without_a_managed_port_one_is_chosen_and_named():
    ring = load_any(RING)
    assert ring.managed == (End("x", 3),)
    assert "x:3" in ring.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("[b, left]", "[b, lefft]", 5, "did you mean 'left'"),
        ("[b, left]", "[a, right]", 5, "one link"),
        ("[b, left]", "[b, left:7]", 6, "has a link already"),
        ("[b, left]", "[b, left:65]", 5, "1 to 64"),
        ("[b, left]", "[left, left]", 5, "change one end"),
        ("[b, left]", "[left, right]", 1, "b has no way"),
        ("[b, left]", "{from: b, to: left, managed: true}", 5, "is a host"),
        ("[b, left]", "{from: b, to: left, bw: 10}", 5, "rate in the policy"),
        ("[a, b, c]", "[a, b, c, Left]", 2, "two nodes"),
        ("[a, b, c]", "[a, b, 'c; reboot']", 1, "cannot name a host"),
        ("[a, b, c]", "{a: , b: {ipv4: 10.0.0.1/24}, c: }", 1, "a has 10.0.0.1 already"),
        ("[a, b, c]", "{a: , b: {ipv4: 127.0.0.1}, c: }", 1, "not an IPv4 address for a host"),
        ("links:", "managed: [left:9]\nlinks:", 3, "no linked port 'left:9'"),
    ],
)
def test_a_bad_topology_is_told_by_line(old, new, line, words, tmp_path):
    error = refusal(load_any, saved(tmp_path, TOPOLOGY.replace(old, new)))
    assert error.line == line
    assert words in str(error)
