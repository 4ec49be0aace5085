# %% [markdown]
# # From a new law to a figure
#
# Run this file with Python, or open it as a notebook in VS Code, or in Jupyter with Jupytext. It needs
# pandas, and writes two PDF files into the working folder.

# %%
from dataclasses import replace
from functools import partial

import pandas as pd

import p4qos

# %% [markdown]
# ## The law
#
# It drops arrivals with a probability that grows with the queue's delay beyond a target. What follows
# `policy` in its constructor can be set under `law` in the policy, where `target: 5ms` gives `target_s`.


# %%
class Ramp(p4qos.Law):
    def __init__(self, policy, target_s=0.005, gain=2.0):
        super().__init__(policy)
        self.target_s, self.gain = target_s, gain

    def step(self, sample):
        delay_s = sample.backlog_bytes.sum() * 8 / self.policy.link.rate_bps
        probability = min(max(self.gain * (delay_s - self.target_s), 0), 1)
        return replace(self.standing, drop_weight=probability, gate=0)


# %% [markdown]
# ## The traffic
#
# Four long flows and short web transfers share one queue. For a paper, run longer and take more seeds.

# %%
SEEDS = 3
scenario = {
    "policy": {
        "link": {"rate": "8Mbit", "buffer": "150ms"},
        "interval": "20ms",
        "classes": {"all": {"default": True}},
    },
    "duration": "10s",
    "warmup": "3s",
    "traffic": [
        {"kind": "tcp", "flows": 4, "rtt": "40ms", "stagger": "1s"},
        {"kind": "web", "arrivals": "10/s", "burst": "8 packets", "rtt": "40ms", "stop": "8s"},
    ],
}

# %% [markdown]
# ## What does the target trade?
#
# Add `executor=` to run on several cores or on a cluster.

# %%
swept = p4qos.sweep(scenario, {"policy.law.target": ["1ms", "10ms", "40ms"]}, law=Ramp, seeds=SEEDS)
runs = pd.DataFrame(swept).query("metric in ['delay_mean_s', 'utilization', 'fairness']")
print(runs.pivot_table(index="policy.law.target", columns="metric", values="value", sort=False))

trade = swept.plot("throughput_bps", x="delay_mean_s", labels={"all": "Ramp"}, xlabel="Queueing delay (ms)")
trade.savefig("throughput-against-delay.pdf")

# %% [markdown]
# ## Is it better than FIFO?
#
# Both meet the same traffic at each seed, so the difference is taken seed by seed.

# %%
compared = p4qos.compare(scenario, {"FIFO": "fifo", "Ramp": partial(Ramp, target_s=0.010)}, seeds=SEEDS)
differences = pd.DataFrame(compared.differences()).set_index("metric")
print(differences.loc[["delay_mean_s", "completion_p50_s", "utilization"], ["mean", "ci95_low", "ci95_high"]])

# %% [markdown]
# ## The figure
#
# It is matplotlib's own, so anything about it can still be changed.

# %%
figure = compared.plot(
    "completion_p50_s", x="size", labels={"Ramp": r"Ramp, $\tau$ = 10 ms"}, ylabel="Median completion (ms)"
)
figure.set_size_inches(3.3, 2.4)
figure.savefig("completion.pdf")
