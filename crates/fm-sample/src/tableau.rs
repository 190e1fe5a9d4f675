/// The Butcher tableau of an explicit Runge-Kutta method.
///
/// Stage `i` is `k[i] = f(t + c[i] h, x + h sum(a[i][j] k[j]))`, and the step ends at
/// `x + h sum(b[i] k[i])`.
#[derive(Debug, PartialEq)]
pub struct Tableau {
    /// The method's name, for messages.
    pub name: &'static str,
    /// Its order of convergence.
    pub order: usize,
    /// The weights of earlier stages; row `i` has `i` entries.
    pub a: &'static [&'static [f64]],
    /// The weights of the result.
    pub b: &'static [f64],
    /// The stage times, as shares of the step.
    pub c: &'static [f64],
}

impl Tableau {
    /// Checks the shapes, and the conditions that any convergent method meets.
    pub fn check(&self) -> fm_core::Result<()> {
        let Self { name, a, b, c, .. } = self;
        let is_square = a.len() == b.len()
            && c.len() == b.len()
            && a.iter().enumerate().all(|(i, row)| row.len() == i);
        fm_core::ensure!(
            is_square,
            "the tableau {name} needs one b, one c and one row of a per stage, with i entries in row i"
        );
        fm_core::ensure!(
            (b.iter().sum::<f64>() - 1.0).abs() < 1e-12,
            "the b of the tableau {name} must sum to 1"
        );
        fm_core::ensure!(
            c.iter().all(|c| (0.0..=1.0).contains(c)),
            "the c of the tableau {name} must lie in [0, 1]"
        );
        Ok(())
    }
}

pub const EULER: Tableau = Tableau { name: "euler", order: 1, a: &[&[]], b: &[1.0], c: &[0.0] };

pub const MIDPOINT: Tableau =
    Tableau { name: "midpoint", order: 2, a: &[&[], &[0.5]], b: &[0.0, 1.0], c: &[0.0, 0.5] };

pub const HEUN: Tableau =
    Tableau { name: "heun", order: 2, a: &[&[], &[1.0]], b: &[0.5, 0.5], c: &[0.0, 1.0] };

pub const RK4: Tableau = Tableau {
    name: "rk4",
    order: 4,
    a: &[&[], &[0.5], &[0.0, 0.5], &[0.0, 0.0, 1.0]],
    b: &[1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0],
    c: &[0.0, 0.5, 0.5, 1.0],
};

pub const RK4_38: Tableau = Tableau {
    name: "rk4-38",
    order: 4,
    a: &[&[], &[1.0 / 3.0], &[-1.0 / 3.0, 1.0], &[1.0, -1.0, 1.0]],
    b: &[0.125, 0.375, 0.375, 0.125],
    c: &[0.0, 1.0 / 3.0, 2.0 / 3.0, 1.0],
};

/// Euler with the field taken at the middle of the step, for a step with a singular end.
pub const OPEN_EULER: Tableau = Tableau { c: &[0.5], ..EULER };

/// Midpoint with both stages at the middle of the step, likewise. It keeps its order.
pub const OPEN_MIDPOINT: Tableau = Tableau { c: &[0.5, 0.5], ..MIDPOINT };
