"""A user's law that reads every field of a sample and sets every field of a decision."""

from dataclasses import replace

import numpy as np

import p4qos

COUNTS = """offered_packets offered_bytes admitted_bytes sent_packets sent_bytes marked_packets
    dropped_packets weight_drops cap_drops overflow_drops deadline_drops host_drops delay_sum_s delay_max_s
    backlog_packets backlog_bytes flow_time_s"""


class ShutOutTheLast(p4qos.Law):
    """Serves the classes in their order, and from the first step on admits nothing of the last."""

    def __init__(self, policy):
        super().__init__(policy)
        self.count = len(policy.classes)
        self.standing = replace(
            self.standing,
            queue=np.arange(self.count),
            priority=np.arange(self.count),
            flow_limit_bps=np.full(self.count, np.inf),
        )

    def step(self, sample):
        assert isinstance(sample, p4qos.Sample) and sample.time_s > 0 and sample.interval_s > 0
        assert all(getattr(sample, name).shape == (self.count,) for name in COUNTS.split())
        assert replace(sample, latency_s=1.0).latency_s == 1.0
        buffer = self.policy.link.buffer
        return p4qos.Decision(
            queue=self.standing.queue,
            priority=self.standing.priority,
            assured_bps=0,
            share_bps=self.policy.link.rate_bps / self.count,
            drop_weight=0,
            gate=buffer,
            reserve=0,
            limit=[buffer] * (self.count - 1) + [0],
            cap_bytes=np.inf,
            deadline_s=np.inf,
            loss_allowance=1,
            mark_ecn=False,
            precedence_limits=False,
            relaxations=(p4qos.Relaxation(self.policy.names[-1], "loss", "it is shut out"),),
            flow_limit_bps=self.standing.flow_limit_bps,
        )
