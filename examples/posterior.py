"""From a simulator to a posterior: a ball's speed and angle, given where and when it landed."""

import numpy as np

import flowfm

GRAVITY = 9.81
COUNT = 5000

rng = np.random.default_rng(0)
# The prior, and then the simulator with its errors of measurement.
speed, angle = rng.uniform(5, 30, COUNT), rng.uniform(0.1, 1.4, COUNT)
seconds = 2 * speed * np.sin(angle) / GRAVITY
metres = speed * np.cos(angle) * seconds
simulations = {
    "speed": speed,
    "angle": angle,
    "metres": rng.normal(metres, 1),
    "seconds": rng.normal(seconds, 0.1),
}
model = flowfm.fit(simulations, condition=["metres", "seconds"])

# A throw at 20 metres per second and 0.7 radians gives this.
posterior = model.sample(1000, given={"metres": 40.2, "seconds": 2.63})
for name in ("speed", "angle"):
    low, median, high = np.quantile(posterior[name], [0.05, 0.5, 0.95])
    print(f"{name}: {median:.2f}, and with 90% probability {low:.2f} to {high:.2f}")
