from hypothesis import given
from hypothesis import strategies as st

from p4qos._policy.classify import Headers, classify
from p4qos._policy.load import load_policy
from p4qos._policy.model import Link, Match, Policy, Precedence, TrafficClass
from p4qos._policy.ranges import AddressRange, prefixes
from p4qos._policy.rules import MAX_RULES, expand, field_widths
from p4qos._policy.shadows import find_shadows
from support.documents import refusal, seeded, with_classes

WIDTHS = {"dscp": 6, "proto": 8, "sport": 16, "dport": 16, "vlan": 12, "port": 9}


def look_up(rules, headers):
    """What a ternary table does. A field that the packet lacks holds zero, as in the switch."""
    flags = {"is_ip": headers.version, "has_ports": headers.sport, "has_vlan": headers.vlan}
    key = {name: value or 0 for name, value in vars(headers).items()}
    key |= {name: value is not None for name, value in flags.items()}
    table = (rule for rule in rules if rule.family == (headers.version or 4))
    rule = next(
        rule for rule in table if all(key[name] & mask == value for name, (value, mask) in rule.fields)
    )
    return rule.class_index, rule.precedence


def near_an_end(random, width):
    """Few values, so that rules and packets meet; and at both ends of the field."""
    return random.choice((random.randrange(8), 2**width - 1 - random.randrange(3)))


def random_match(random):
    def span(width):
        low = near_an_end(random, width)
        return low, random.choice(
            (min(low + random.randrange(5), 2**width - 1), 2**width - 1 if width < 10 else low)
        )

    fields = {}
    for name in random.sample([*WIDTHS, "src", "dst"], random.randint(1, 2)):
        versions = random.choices((4, 6), k=random.randint(1, 2))
        fields[name] = tuple(
            span(WIDTHS[name])
            if name in WIDTHS
            else AddressRange(version, *span(field_widths(version)[name]))
            for version in versions
        )
    return Match(**fields)


def random_policy(random):
    count = random.randint(1, 5)
    default = random.randrange(count)
    classes = [
        TrafficClass(
            f"c{index}",
            tuple(random_match(random) for _ in range(random.randint(index != default, 2))),
            default=index == default,
            precedences=tuple(Precedence(code, 1) for code in random.sample(range(8), random.randrange(4))),
        )
        for index in range(count)
    ]
    return Policy(Link(1e6, 10, "packets"), tuple(classes))


def random_headers(random):
    fields = {name: near_an_end(random, width) for name, width in WIDTHS.items()}
    version = random.choice((4, 4, 6, 6, None))
    fields |= {name: near_an_end(random, 128 if version == 6 else 32) for name in ("src", "dst")}
    fields["proto"] = random.choice((6, 17, fields["proto"]))
    absent = ["vlan"] * random.randrange(2) + ["dscp", "proto", "src", "dst"] * (version is None)
    if version is None or fields["proto"] not in (6, 17) or random.random() < 0.2:
        absent += ["sport", "dport"]
    return Headers(version, **fields | dict.fromkeys(absent))


@seeded(100)
@given(st.randoms(use_true_random=True))
def test_the_tables_agree_with_the_reference_classifier(random):
    policy = random_policy(random)
    rules = expand(policy)
    shadowed = {name for name, _ in find_shadows(policy)}
    for headers in (random_headers(random) for _ in range(60)):
        expected = classify(policy, headers)
        assert look_up(rules, headers) == expected
        assert policy.names[expected.class_index] not in shadowed


@seeded(100)
@given(st.lists(st.tuples(st.integers(0, 255), st.integers(0, 255)).map(sorted), max_size=4))
def test_prefixes_cover_each_value_of_the_ranges_once(ranges):
    covered = [code for value, mask in prefixes(ranges, 8) for code in range(256) if code & mask == value]
    assert covered == [code for code in range(256) if any(low <= code <= high for low, high in ranges)]


def test_an_aligned_range_is_one_prefix_and_the_worst_is_thirty():
    counts = [len(list(prefixes([span], 16))) for span in ((1024, 2047), (1000, 2000), (1, 65534))]
    assert counts == [1, 8, 30]


def test_a_default_class_listed_first_takes_only_the_rest():
    policy = load_policy(with_classes(rest={"default": True}, zero={"match": {"dscp": 0, "dport": 0}}))
    rules = expand(policy)
    assert look_up(rules, Headers(4, 0, 17, 1, 2, 0, 0, port=1)) == (1, 0)
    assert look_up(rules, Headers(4, 0, 17, 1, 2, port=1)) == (0, 0)  # a later fragment
    assert look_up(rules, Headers(port=1)) == (0, 0)


def test_assured_forwarding_has_three_precedences_in_each_class():
    policy = load_policy("assured-forwarding")
    for rank in range(1, 5):
        for drop in range(3):
            headers = Headers(6, 8 * rank + 2 * drop + 2, 17, 1, 2, port=1)
            assert look_up(expand(policy), headers) == (policy.names.index(f"af{rank}"), drop)


def test_a_full_table_is_accepted_and_one_more_rule_is_not():
    def ports(count):
        return with_classes(many={"match": {"dport": list(range(0, 2 * count, 2))}}, rest={"default": True})

    assert len(expand(load_policy(ports(MAX_RULES - 1)))) == 2 * MAX_RULES
    assert "2048 rules" in refusal(load_policy, ports(MAX_RULES)).cause


def test_only_ports_with_matches_of_their_own_add_rules():
    base = with_classes(many={"match": {"sport": "1-65534", "dport": "1-65534"}}, rest={"default": True})
    shared = {port: {"classes": {"many": {"max_delay": "9ms"}}} for port in range(20)}
    own = {port: {"classes": {"rest": {"match": {"vlan": port}}}} for port in range(20)}
    assert len(load_policy(base | {"ports": shared}).ports) == 20
    assert "16,384 rules" in refusal(load_policy, base | {"ports": own}).cause


def test_a_product_of_billions_is_refused_without_being_built():
    odd = "::1-ffff:ffff:ffff:ffff:ffff:ffff:ffff:fffe"
    match = {
        "src": odd,
        "dst": odd,
        "sport": "1-65534",
        "dport": "1-65534",
        "vlan": "1-4094",
        "port": "1-510",
    }
    error = refusal(load_policy, with_classes(wide={"match": match}, rest={"default": True}))
    assert "IPv6 table" in error.cause
    assert "'wide'" in error.cause
