use fm_core::tensor::squared_distance;
use fm_core::{Error, Result, Rows, ensure};

/// The shape of a flow's trajectories, averaged over them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PathShape {
    /// The integral of `|velocity|^2` (Tong et al., 2023).
    pub energy: f64,
    /// The integral of `|velocity - mean velocity|^2` (Liu et al., 2022): 0 for straight lines at
    /// constant speed, which one Euler step follows exactly.
    pub straightness: f64,
}

impl PathShape {
    /// From the same rows at two or more rising times.
    pub fn of(trajectory: &[(f64, Rows)]) -> Result<Self> {
        ensure!(
            trajectory.len() > 1 && trajectory.is_sorted_by(|a, b| a.0 < b.0),
            "a trajectory needs two or more rising times"
        );
        let energy_between = |(start, from): &(f64, Rows), (end, to): &(f64, Rows)| {
            Error::check_shape(
                "a state",
                &[from.count(), from.values().len()],
                &[to.count(), to.values().len()],
            )?;
            let squares = squared_distance(from.values(), to.values());
            Ok(squares / (end - start) / from.count() as f64)
        };
        let energy =
            trajectory.array_windows().map(|[a, b]| energy_between(a, b)).sum::<Result<f64>>()?;
        Ok(Self {
            energy,
            straightness: (energy
                - energy_between(&trajectory[0], &trajectory[trajectory.len() - 1])?)
            .max(0.0),
        })
    }
}
