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
    /// The weights of the error estimate, one order lower; empty if the method has none.
    pub error: &'static [f64],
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
        fm_core::ensure!(
            [0, b.len()].contains(&self.error.len()),
            "the tableau {name} needs one error weight per stage, or none"
        );
        Ok(())
    }

    /// The stages that the result needs. Any after them serve only the error estimate.
    pub fn stages(&self) -> usize {
        self.b.iter().rposition(|&weight| weight != 0.0).map_or(0, |last| last + 1)
    }

    /// Whether the last stage is the field at the result, and so the next step's first.
    pub(crate) fn ends_on_result(&self) -> bool {
        self.stages() + 1 == self.b.len() && self.a.last() == Some(&&self.b[..self.stages()])
    }
}

pub const EULER: Tableau =
    Tableau { name: "euler", order: 1, a: &[&[]], b: &[1.0], c: &[0.0], error: &[] };

pub const MIDPOINT: Tableau = Tableau {
    name: "midpoint",
    order: 2,
    a: &[&[], &[0.5]],
    b: &[0.0, 1.0],
    c: &[0.0, 0.5],
    error: &[],
};

pub const HEUN: Tableau = Tableau {
    name: "heun",
    order: 2,
    a: &[&[], &[1.0]],
    b: &[0.5, 0.5],
    c: &[0.0, 1.0],
    error: &[],
};

pub const RK4: Tableau = Tableau {
    name: "rk4",
    order: 4,
    a: &[&[], &[0.5], &[0.0, 0.5], &[0.0, 0.0, 1.0]],
    b: &[1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0],
    c: &[0.0, 0.5, 0.5, 1.0],
    error: &[],
};

pub const RK4_38: Tableau = Tableau {
    name: "rk4-38",
    order: 4,
    a: &[&[], &[1.0 / 3.0], &[-1.0 / 3.0, 1.0], &[1.0, -1.0, 1.0]],
    b: &[0.125, 0.375, 0.375, 0.125],
    c: &[0.0, 1.0 / 3.0, 2.0 / 3.0, 1.0],
    error: &[],
};

/// Euler with the field taken at the middle of the step, for a step with a singular end.
pub const OPEN_EULER: Tableau = Tableau { c: &[0.5], ..EULER };

/// Midpoint with both stages at the middle of the step, likewise. It keeps its order.
pub const OPEN_MIDPOINT: Tableau = Tableau { c: &[0.5, 0.5], ..MIDPOINT };

/// Bogacki and Shampine, 1989.
pub const BOSH3: Tableau = Tableau {
    name: "bosh3",
    order: 3,
    a: &[&[], &[0.5], &[0.0, 0.75], &[2.0 / 9.0, 1.0 / 3.0, 4.0 / 9.0]],
    b: &[2.0 / 9.0, 1.0 / 3.0, 4.0 / 9.0, 0.0],
    c: &[0.0, 0.5, 0.75, 1.0],
    error: &[-5.0 / 72.0, 1.0 / 12.0, 1.0 / 9.0, -1.0 / 8.0],
};

const DOPRI5_RESULT: &[f64] =
    &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0, 0.0];

/// Dormand and Prince, 1980, with Shampine's error estimate, as in torchdiffeq.
#[rustfmt::skip]
pub const DOPRI5: Tableau = Tableau {
    name: "dopri5",
    order: 5,
    a: &[
        &[],
        &[0.2],
        &[3.0 / 40.0, 9.0 / 40.0],
        &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
        &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
        &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
        DOPRI5_RESULT.split_at(6).0,
    ],
    b: DOPRI5_RESULT,
    c: &[0.0, 0.2, 0.3, 0.8, 8.0 / 9.0, 1.0, 1.0],
    error: &[71.0 / 86400.0, 0.0, -142.0 / 50085.0, 71.0 / 2880.0, -5751.0 / 169600.0, 44.0 / 1575.0, -1.0 / 60.0],
};

const TSIT5_RESULT: &[f64] = &[
    0.09646076681806523,
    0.01,
    0.4798896504144996,
    1.379008574103742,
    -3.290069515436081,
    2.324710524099774,
    0.0,
];

/// Tsitouras, 2011.
pub const TSIT5: Tableau = Tableau {
    name: "tsit5",
    order: 5,
    a: &[
        &[],
        &[0.161],
        &[-0.008480655492356989, 0.335480655492357],
        &[2.8971530571054935, -6.359448489975075, 4.3622954328695815],
        &[5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525],
        &[
            5.86145544294642,
            -12.92096931784711,
            8.159367898576159,
            -0.071584973281401,
            -0.028269050394068383,
        ],
        TSIT5_RESULT.split_at(6).0,
    ],
    b: TSIT5_RESULT,
    c: &[0.0, 0.161, 0.327, 0.9, 0.9800255409045097, 1.0, 1.0],
    error: &[
        0.0017800110522257773,
        0.0008164344596567463,
        -0.007880878010261994,
        0.1447110071732629,
        -0.5823571654525552,
        0.45808210592918686,
        -0.015151515151515152,
    ],
};
