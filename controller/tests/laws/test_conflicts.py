import p4qos
from support.quality import chain, scenario


def outcome(classes, loads, relax=None, **more):
    """The guarantees that failed, with their reasons."""
    policy = {"relax": relax} if relax else {}
    results = p4qos.run(scenario(classes, loads, seconds=6, policy=policy, **more), target="sim")
    return {
        (g["class"], g["kind"]): g["reason"] for g in results.summary["guarantees"] if g["verdict"] == "fail"
    }


def test_a_loss_ratio_gives_way_to_a_loss_bound_and_the_other_ratios_hold():
    classes = chain(3, loss=2)
    classes[0] |= {"max_loss": "1%"}
    failed = outcome(classes, [0.4] * 3)
    assert list(failed) == [("c1", "loss")]
    assert "all that its bound allows" in failed["c1", "loss"]

    failed = outcome(classes, [0.4] * 3, relax=["loss", "delay", "rate", "ratios"])
    assert list(failed) == [("c0", "max_loss")]
    assert "its ratio outranks the bound" in failed["c0", "max_loss"]


def test_a_rate_ratio_gives_way_to_a_loss_bound():
    classes = [{"max_loss": "1%"}, {"rate": "1x c0"}]
    failed = outcome(classes, [0.7, 1.0])
    assert list(failed) == [("c1", "rate")]
    assert "for its bounds" in failed["c1", "rate"]
    assert list(outcome(classes, [0.7, 1.0], relax=["loss", "delay", "rate", "ratios"])) == [
        ("c0", "max_loss")
    ]


def test_a_delay_ratio_gives_way_to_a_floor():
    failed = outcome([{"min_rate": "10Mbit"}, {"delay": "2x c0"}], [0.3, 1.0])
    assert list(failed) == [("c1", "delay")]
    assert "served at its floor" in failed["c1", "delay"]


def test_bursts_cost_either_the_delay_bound_or_the_loss_bound():
    classes = [{"max_delay": "4ms", "max_loss": "1%"}, {}]
    loads = [(0.3, {"kind": "onoff", "on": "10ms", "off": "50ms"}), 1.0]
    failed = outcome(classes, loads, buffer="400 packets")
    assert list(failed) == [("c0", "max_delay")]
    assert "its loss bound allows no more drops" in failed["c0", "max_delay"]

    failed = outcome(classes, loads, relax=["ratios", "loss", "rate", "delay"], buffer="400 packets")
    assert list(failed) == [("c0", "max_loss")]
    assert "its delay bound outranks" in failed["c0", "max_loss"]


def test_a_floor_and_a_loss_bound_that_cannot_both_fit():
    classes = [{"max_loss": "1%"}, {"min_rate": "10Mbit"}]
    failed = outcome(classes, [0.7, 0.7])
    assert list(failed) == [("c1", "min_rate")]
    assert "the classes with loss bounds offer" in failed["c1", "min_rate"]

    failed = outcome(classes, [0.7, 0.7], relax=["ratios", "loss", "delay", "rate"])
    assert list(failed) == [("c0", "max_loss")]
    assert "relaxed" in failed["c0", "max_loss"]


def test_a_class_that_offers_more_than_the_link_loses_only_its_own_loss_bound():
    classes = [{"max_delay": "8ms", "max_loss": "1%"}, {"min_rate": "7Mbit"}, {}]
    failed = outcome(classes, [1.5, 0.5, 0.3])
    assert list(failed) == [("c0", "max_loss")]
    assert "more than the link" in failed["c0", "max_loss"]
