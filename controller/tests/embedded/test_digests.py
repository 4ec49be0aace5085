from finsy.proto import p4r

from support.sampler_switch import DELETE, IDS, INSERT, frame, tagged

HOUR_NS = 3600 * 10**9
NOWHERE = 9  # a port without an interface, so that no packet-in comes between the digests


def subscribe(controller, **config):
    subscription = p4r.Entity(digest_entry={"digest_id": IDS["seen_t"], "config": config})
    controller.write(INSERT, tagged(3, "announce"), subscription)
    return subscription


def announce(controller, *sources):
    for source in sources:
        controller.packet_out(frame(src=source), 3, NOWHERE)


def sources(digests):
    return [int.from_bytes(data.struct.members[0].bitstring) for data in digests.data]


def test_a_digest_is_not_repeated_before_it_is_acknowledged(controller):
    subscription = subscribe(controller, max_list_size=1, ack_timeout_ns=HOUR_NS)
    assert controller.read(subscription) == [subscription]
    announce(controller, 1, 1, 2)
    first = controller.next().digest
    assert [int.from_bytes(member.bitstring) for member in first.data[0].struct.members] == [1, 3]
    assert sources(controller.next().digest) == [2]


def test_a_digest_comes_again_once_it_is_acknowledged(embedded_controller):
    """On BMv2, in about one trial of ten, it never does."""
    subscribe(embedded_controller, max_list_size=1, ack_timeout_ns=HOUR_NS)
    announce(embedded_controller, 1, 2)
    first, _ = embedded_controller.next().digest, embedded_controller.next()
    embedded_controller.send(digest_ack={"digest_id": first.digest_id, "list_id": first.list_id})
    announce(embedded_controller, 2, 1)
    assert sources(embedded_controller.next().digest) == [1]


def test_a_list_leaves_when_it_is_full(embedded_controller):
    subscribe(embedded_controller, max_list_size=3, max_timeout_ns=HOUR_NS)
    announce(embedded_controller, 1, 2, 3, 4)
    assert sources(embedded_controller.next().digest) == [1, 2, 3]


def test_a_list_leaves_after_its_timeout_and_is_then_forgotten(embedded_controller):
    subscribe(embedded_controller, max_list_size=100, max_timeout_ns=1_000_000, ack_timeout_ns=0)
    for _ in range(2):
        announce(embedded_controller, 1)
        assert sources(embedded_controller.next().digest) == [1]


def test_no_digest_comes_without_a_subscription(embedded_controller):
    embedded_controller.write(DELETE, subscribe(embedded_controller))
    announce(embedded_controller, 1)
    assert embedded_controller.echo()["payload"] == frame()
