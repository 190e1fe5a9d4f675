//! Times the libraries' entry points at a usual size and at ten times that, in 2 and in 200 dimensions.
//!
//! `cargo run --example bench-library`, or with `-- WORD` only the jobs that have it in their name.

use std::hint::black_box;
use std::time::Instant;

use burn::tensor::{Device, Tensor};
use fm_core::{
    AffinePath, Batch, Coupling, Distribution, ExactField, Independent, Key, Matched, Matching,
    Network, Query, Rows, Semidiscrete, StandardNormal, TimeSampler, transport,
};
use fm_data::{Schema, Table};
use fm_eval::{Mmd, Modes, Neighbourhoods};
use fm_model::{Generator, Preset, Recipe, Sampling, Scoring};
use fm_nn::{Mlp, Shape};
use fm_sample::{Divergence, Sampler, Solver};
use fm_train::{Cfm, MeanFlow, Objective, TrainConfig, Trainer};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Seconds = Result<f64, Box<dyn std::error::Error>>;

/// The inputs of one job.
struct Case {
    count: usize,
    dim: usize,
    device: Device,
}

/// A name, its usual number of rows, and the job. A job that compares all pairs says so with a `²`.
type Job = (&'static str, usize, fn(&Case) -> Seconds);

const JOBS: [Job; 22] = [
    ("Distribution::sequence", 20_000, |case| time(|| Ok::<_, fm_core::Error>(case.noise()))),
    ("AffinePath::sample", 20_000, |case| {
        let source = case.noise();
        let data = case.noise();
        time(|| AffinePath::linear().sample(0.3, &source, &data))
    }),
    ("ExactField, of 500 points", 2000, |case| {
        let field = ExactField::new((&case.rows(0).head(500)).into(), AffinePath::linear());
        let x = case.noise();
        time(|| Ok::<_, fm_core::Error>(field.forward(x.clone(), &Query::at(0.3))))
    }),
    ("transport::assign ²", 400, |case| {
        let [a, b] = [0, 1].map(|seed| case.doubles(seed));
        time(|| transport::assign(&a, &b, case.dim))
    }),
    ("transport::sinkhorn ²", 400, |case| {
        let [a, b] = [0, 1].map(|seed| case.doubles(seed));
        time(|| transport::sinkhorn(&a, &b, case.dim, 0.1 * case.dim as f64, 1e-3, 1000))
    }),
    ("Matched::draw ²", 400, |case| {
        let batch = Batch { key: Key::new(0), index: 0, rows: case.count };
        time(|| {
            Matched::new(case.pairs(), Matching::Optimal, case.count)?.draw(batch, &case.device)
        })
    }),
    ("Semidiscrete::fit", 400, |case| time(|| Semidiscrete::fit(case.pairs(), 0))),
    ("Trainer::step, Cfm", 1000, |case| case.step(case.mlp()?, &Cfm::default())),
    ("Trainer::step, MeanFlow", 1000, |case| {
        let shape = Shape { has_end: true, ..case.dim.into() };
        let objective = MeanFlow::new(AffinePath::linear(), TimeSampler::UNIFORM);
        case.step(Mlp::new(shape, &HIDDEN, 0, &case.device)?, &objective)
    }),
    ("Sampler::sample, 8 evaluations", 20_000, |case| case.sample(midpoint())),
    ("Sampler::sample, with noise", 20_000, |case| case.sample(midpoint().noise(1.0))),
    ("Sampler::sample, adaptive", 20_000, |case| case.sample(Sampler::new(Solver::Tsit5))),
    ("Sampler::sample, with a probe", 20_000, |case| {
        case.sample(midpoint().divergence(Divergence::Hutchinson(1)))
    }),
    ("Sampler::stream, 8 evaluations", 20_000, |case| {
        let network = case.mlp()?;
        let source = StandardNormal(case.dim);
        time(|| {
            let mut chunks = midpoint().stream(&network, source, case.count, 0, &case.device);
            chunks.try_for_each(|chunk| chunk.map(drop))
        })
    }),
    ("sliced_wasserstein", 10_000, |case| case.compare(fm_eval::sliced_wasserstein)),
    ("Mmd ²", 1000, |case| case.compare(|a, b| Mmd::new(a)?.squared(b))),
    ("Neighbourhoods ²", 1000, |case| case.compare(|a, b| Neighbourhoods::new(a)?.overlap(b))),
    ("Modes", 10_000, |case| case.compare(|a, b| Modes::find(a)?.coverage(b))),
    ("Generator::fit, 50 steps", 10_000, |case| {
        let table = case.table()?;
        time(|| case.fit(&table))
    }),
    ("Generator::sample", 10_000, |case| {
        let generator = case.fit(&case.table()?)?;
        time(|| generator.sample(case.count, &Sampling::default()))
    }),
    ("Generator::score", 100, |case| {
        let table = case.table()?;
        let generator = case.fit(&table)?;
        time(|| generator.score(&table, &Scoring::default(), &mut |_| Ok(())))
    }),
    ("Generator::evaluate", 10_000, |case| {
        let table = case.table()?;
        let generator = case.fit(&table)?;
        time(|| generator.evaluate(Some(&table), None, &Sampling::default()))
    }),
];
const HIDDEN: [usize; 3] = [96; 3];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let word = std::env::args().nth(1).unwrap_or_default();
    println!(
        "| Job | Rows | 2 columns, ms | Ten times the rows | 200 columns, ms | Ten times the rows |"
    );
    println!("|---|---|---|---|---|---|");
    for (name, usual, job) in JOBS.into_iter().filter(|job| job.0.contains(&word)) {
        print!("| {name} | {usual} |");
        for dim in [2, 200] {
            let run = |count| job(&Case { count, dim, device: Device::flex() });
            let small = run(usual)?;
            let large = run(10 * usual)?;
            print!(" {:.2} | {:.1}x |", 1e3 * small, large / small);
        }
        println!();
    }
    Ok(())
}

/// The least time of as many calls as start within half a second.
fn time<T, E: std::error::Error + 'static>(mut work: impl FnMut() -> Result<T, E>) -> Seconds {
    let first = Instant::now();
    let mut least = f64::INFINITY;
    while first.elapsed().as_secs_f64() < 0.5 {
        let started = Instant::now();
        black_box(work()?);
        least = least.min(started.elapsed().as_secs_f64());
    }
    Ok(least)
}

fn midpoint() -> Sampler {
    Sampler::new(Solver::Midpoint).budget(8)
}

impl Case {
    fn noise(&self) -> Tensor<2> {
        StandardNormal(self.dim).sequence(Key::new(2), 0..self.count, &self.device)
    }

    /// Each column has two humps.
    fn rows(&self, seed: u64) -> Rows {
        let normal = StandardNormal(self.dim).sequence_values(Key::new(seed), 0..self.count);
        let values = normal.into_iter().map(|value| 0.5 * (value + value.signum()));
        Rows::new(values.collect(), self.dim).expect("normal draws are finite")
    }

    fn doubles(&self, seed: u64) -> Vec<f64> {
        self.rows(seed).values().iter().copied().map(f64::from).collect()
    }

    fn table(&self) -> fm_core::Result<Table> {
        Table::new(Schema::unnamed(self.dim), self.doubles(0))
    }

    fn pairs(&self) -> Independent<StandardNormal, Rows> {
        Independent::from_noise(self.rows(0))
    }

    fn mlp(&self) -> fm_core::Result<Mlp> {
        Mlp::new(self.dim, &HIDDEN, 0, &self.device)
    }

    fn fit(&self, table: &Table) -> fm_model::Result<Generator> {
        Generator::fit(
            table,
            Recipe { steps: Some(50), ..Preset::Quick.recipe(table) },
            &self.device,
        )
    }

    fn step(&self, network: Mlp, objective: &impl Objective<Mlp>) -> Seconds {
        let config = TrainConfig { batch_size: self.count, ..TrainConfig::new(100_000) };
        let mut trainer = Trainer::new(network, config, &self.device)?;
        let pairs = self.pairs();
        time(|| trainer.step(objective, &pairs))
    }

    fn sample(&self, sampler: Sampler) -> Seconds {
        let network = self.mlp()?;
        let start = self.noise();
        time(|| sampler.sample(&network, start.clone()))
    }

    fn compare<T>(&self, metric: fn(&Rows, &Rows) -> fm_core::Result<T>) -> Seconds {
        let [a, b] = [0, 1].map(|seed| self.rows(seed));
        time(|| metric(&a, &b))
    }
}
