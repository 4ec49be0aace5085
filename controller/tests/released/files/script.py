"""A user's script that calls every public name. It writes into the working folder."""

from dataclasses import fields, replace
from pathlib import Path

import p4qos
from p4qos import Decision, Error, InputError, Law, Policy, Relaxation, Results, RunError, Sample, Scenario

HERE = Path(__file__).parent
assert p4qos.__version__

policy = p4qos.load_policy(HERE / "policy.yaml", overrides=["abe.beta=5"])
assert isinstance(policy, Policy)
assert (policy.abe.beta, policy.rate_delay.k, policy.red.max_p, policy.pi.flows) == (5, 3, 0.2, 10)
assert policy.classes[0].matches[0].dscp == ((46, 46),)
assert policy.delay_bounds_s == (0.03, None, None, None, None)
assert policy.at("left", 3).link.buffer_bytes == 25_000

plain = p4qos.load_policy({"link": {"rate": "1Mbit"}, "classes": {"all": {"default": True}}})
assert plain.abe is None and plain.rate_delay is None and plain.heavy_hitters is None
assert (plain.red.max_p, plain.pi.flows, plain.random_drop.scheduler) == (0.1, 60, "virtual")
assert Policy(link=plain.link, classes=plain.classes) == Policy(plain.link, plain.classes, 0.005) == plain
assert len({plain, replace(plain), policy}) == 2

changed = replace(policy, service="fifo", red=replace(policy.red, max_p=0.5), abe=None, ports=())
assert (changed.red.max_p, changed.abe, changed.pi) == (0.5, None, policy.pi)
assert changed.delay_bounds_s[0] == 0.025
assert replace(changed, rate_delay=replace(policy.rate_delay, max_delay_s=0.01)).delay_bounds_s[0] == 0.01
match = replace(policy.classes[0].matches[0], dscp=((34, 34),))
assert replace(policy.classes[0], matches=(match,)).matches[0].dscp == ((34, 34),)

standing = Law(policy).standing
assert isinstance(standing, Decision) and replace(standing, mark_ecn=True).mark_ecn
sample = Sample(0.1, 0.1, *[standing.reserve] * 17)
assert Law(policy).step(replace(sample, time_s=0.2)).limit.tolist() == [20] * 5
assert [each.name for each in fields(Relaxation)][:3] == ["class_name", "kind", "reason"]

scenario = p4qos.load_scenario(HERE / "scenario.yaml", overrides=(), seed=3)
assert isinstance(scenario, Scenario) and scenario.seed == 3
results = p4qos.run(scenario, target="sim", program=None, tofino_model=False, packets=True, out="mine")
assert isinstance(results, Results) and Path(results.folder).name == "mine"
assert results.guarantee("voice", "max_delay", port="left:3")["verdict"] == "pass"
again = p4qos.read_results("mine")
assert (again.verdict, again.classes) == (results.verdict, results.summary["classes"])
assert all(again.table(name) for name in ("series", "flows", "packets", "timeline", "delays"))

fifo = p4qos.run(replace(scenario, policy=changed))
assert fifo.folder is None and fifo.guarantee("voice", "max_delay")["verdict"] == "fail"


class ShutOutTheLast(Law):
    def step(self, sample):
        return replace(self.standing, limit=self.standing.limit * [1, 1, 1, 1, 0])


for law in (HERE / "law.py", ShutOutTheLast):
    own = p4qos.run(HERE / "scenario.yaml", law=law, seed=2, overrides=["duration=400ms"])
    assert own.classes["bulk"]["loss"] == 1 and own.classes["web"]["loss"] == 0

Path("bad.yaml").write_text("link: {rate: 10}\nclasses: {all: {default: true}}\n")
try:
    p4qos.load_policy("bad.yaml")
except InputError as error:
    assert isinstance(error, Error) and error.cause and error.fix
    assert (Path(error.file).name, error.line) == ("bad.yaml", 1)
else:
    raise AssertionError("a rate without a unit was accepted")
assert issubclass(RunError, Error)
