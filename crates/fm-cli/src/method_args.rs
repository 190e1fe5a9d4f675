//! The options that say how to integrate.

use fm_core::NamedSchedule;
use fm_core::text::counted;
use fm_model::{Method, Result, Sampling, Spec, Statistics};
use fm_sample::{Grid, Solver};

use crate::common::Common;

#[derive(clap::Args)]
#[command(next_help_heading = "The solver")]
pub struct MethodArgs {
    /// euler, midpoint, heun, rk4, rk4-38, ab2, abm3, meanflow, jump, or the adaptive bosh3, dopri5 and tsit5
    #[arg(long, value_name = "NAME")]
    solver: Option<Solver>,
    /// uniform, power:P, cosine, shifted:S, edm:RHO or custom:0,T,...,1
    #[arg(long, value_name = "NAME")]
    grid: Option<Grid>,
    /// The most network evaluations per row
    #[arg(long, value_name = "N")]
    nfe: Option<usize>,
    /// Take adaptive steps with this relative and absolute tolerance
    #[arg(long, value_name = "X")]
    tolerance: Option<f64>,
    /// Follow another schedule than the model was trained on
    #[arg(long, value_name = "NAME")]
    schedule: Option<NamedSchedule>,
    /// Strengthen the conditions by this factor; 1 is off, and any other doubles the evaluations
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    guidance: Option<f64>,
    /// Guide only between these two times
    #[arg(long, value_name = "FROM,TO", requires = "guidance", value_parser = interval)]
    guidance_interval: Option<[f64; 2]>,
}

impl MethodArgs {
    /// The choices for a model of `spec`, which must have a use for each.
    pub fn sampling(&self, spec: &Spec, common: &Common) -> Result<Sampling> {
        let Self { solver, nfe, tolerance, schedule, guidance, guidance_interval, .. } = *self;
        let grid = self.grid.clone();
        let seed = common.seed;
        let method =
            Method { solver, grid, nfe, tolerance, schedule, guidance, guidance_interval, seed };
        let sampling = method.sampling(spec)?;
        common.asked.refuse(&sampling.idle(spec))?;
        Ok(sampling)
    }
}

fn interval(text: &str) -> Result<[f64; 2], &'static str> {
    let ends = text
        .split_once(',')
        .and_then(|(from, to)| Some([from.trim().parse().ok()?, to.trim().parse().ok()?]));
    ends.ok_or("it takes two times, such as 0.2,0.8")
}

/// The measured work per row, in words.
pub fn work(statistics: Statistics) -> String {
    let [nfe, passes] =
        [statistics.nfe, statistics.derivative_passes].map(|mean| (mean * 10.0).round() / 10.0);
    let passes =
        if passes > 0.0 { format!(" and {passes} derivative passes") } else { String::new() };
    let each = format!("{}{passes} each", counted(nfe, "evaluation"));
    if statistics.draws < 1.005 {
        each
    } else {
        format!("{each}, and {:.2} draws for each row", statistics.draws)
    }
}
