//! The library as a front end uses it.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::mpsc;

use burn::tensor::Device;
use fm_core::{Distribution, Key, StandardNormal};
use fm_data::{Column, ReadOptions, Schema, Table};
use fm_model::{
    Data, DataKind, Error, Existing, Generator, Job, Overrides, Plan, Preset, Run, Sampling,
    Scoring, Training,
};

const ROWS: usize = 4000;
const NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// Standard normal columns, of which the first two have a correlation of 0.8.
fn values() -> Vec<f64> {
    let noise = StandardNormal(4).draw(ROWS, &mut Key::new(0).rng());
    let row = |row: &[f32]| [row[0], 0.8 * row[0] + 0.6 * row[1], row[2], row[3]];
    noise.chunks(4).flat_map(row).map(f64::from).collect()
}

fn table() -> Table {
    Table::new(Schema::named(NAMES), values()).unwrap()
}

fn training(data: Data, steps: u64) -> Training {
    let overrides = Overrides { steps: Some(steps), ..Overrides::default() };
    Training { data: Some(data), recipe: Some(Preset::Quick.into()), overrides, ..<_>::default() }
}

fn job(Plan { spec, table, source, .. }: Plan) -> Job {
    Job::new(spec, &table, source.as_ref(), &Device::flex()).unwrap()
}

fn finish(mut job: Job) -> Generator {
    job.run(&mut |_| ControlFlow::Continue(())).unwrap()
}

fn fit(data: Data, steps: u64) -> Generator {
    finish(job(training(data, steps).plan(None).unwrap()))
}

fn samples(generator: &Generator) -> Table {
    generator.sample(50, &Sampling::default()).unwrap()
}

fn write_csv(path: &Path) {
    let line = |row: &[f64]| row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n";
    std::fs::write(
        path,
        NAMES.join(",") + "\n" + &values().chunks(4).map(line).collect::<String>(),
    )
    .unwrap();
}

#[test]
fn the_same_table_gets_the_same_model_from_memory_and_from_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data.csv");
    write_csv(&path);
    let from_file = fit(Data::File(path), 30);
    assert_eq!(from_file.spec().kind, DataKind::Table);

    let table = table();
    let column = |at: usize| (NAMES[at], Column::Numbers(table.column(at).collect()));
    let built = Table::from_columns(&[0, 1, 2, 3].map(column), &ReadOptions::default()).unwrap();
    for table in [built, table] {
        let recipe = fm_model::Recipe { steps: Some(30), ..Preset::Quick.recipe(&table) };
        let generator = Generator::fit(&table, recipe, &Device::flex()).unwrap();
        assert_eq!(generator.spec().codec, from_file.spec().codec);
        assert_eq!(samples(&generator), samples(&from_file));
    }
}

#[test]
fn a_fitted_gaussian_samples_fills_scores_and_evaluates_as_one() {
    let table = table();
    let generator = fit(Data::Table(table.clone()), 600);
    let sampling = Sampling::default();

    // Each bound is four standard errors of the training rows and the draws together.
    let drawn = generator.sample(ROWS, &sampling).unwrap();
    let product = drawn.rows().map(|row| row[0] * row[1]).sum::<f64>() / ROWS as f64;
    assert!((product - 0.8).abs() < 4.0 * (2.0 * 1.64 / ROWS as f64).sqrt(), "{product}");

    // Given a = 1, b has the mean 0.8 and the deviation 0.6. About 400 training rows lie near there.
    let open = [1.0, f64::NAN, 0.0, 0.0].repeat(400);
    let filled =
        generator.fill(&Table::new(Schema::named(NAMES), open).unwrap(), &sampling).unwrap();
    let mean = filled.column(1).sum::<f64>() / 400.0;
    assert!(filled.column(0).all(|a| a == 1.0));
    assert!((mean - 0.8).abs() < 4.0 * 0.6 * (2.0f64 / 400.0).sqrt(), "{mean}");

    // The mean log-density is minus the entropy, and one row's has a variance of 2.
    let rows = Table::new(Schema::named(NAMES), table.gather(0..400)).unwrap();
    let scores = generator.score(&rows, &Scoring::default(), &mut |_| Ok(())).unwrap();
    let entropy = 2.0 * (std::f64::consts::TAU * std::f64::consts::E).ln() + 0.6f64.ln();
    let mean = scores.iter().sum::<f64>() / 400.0;
    assert!((mean + entropy).abs() < 4.0 * (2.0f64 / 400.0).sqrt(), "{mean}");

    // Between 200 rows and as many, a chance AUC has a standard error of 0.029.
    let evaluation = generator.evaluate(Some(&table), None, &sampling).unwrap();
    let auc = evaluation.metrics.iter().find(|metric| metric.key == "detection_auc").unwrap();
    assert!((auc.model - 0.5).abs() < 4.0 * 0.029, "{auc:?}");

    let cancelled = generator.score(&rows, &Scoring::default(), &mut |_| Err(Error::Cancelled));
    assert!(matches!(cancelled, Err(Error::Cancelled)));
}

#[test]
fn a_generator_comes_back_whole_from_a_folder_and_from_bytes() {
    let generator = fit(Data::Table(table().conditioned_on(&[3]).unwrap()), 20);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    let device = Device::flex();
    assert!(matches!(Generator::load(&path, &device), Err(Error::NoRun { .. })));
    generator.save(&path, false).unwrap();
    assert!(matches!(generator.save(&path, false), Err(Error::RunExists { .. })));
    generator.save(&path, true).unwrap();

    let mut bytes = generator.to_bytes().unwrap();
    for copy in [Generator::load(&path, &device), Generator::from_bytes(&bytes, &device)] {
        let copy = copy.unwrap();
        assert_eq!((copy.spec(), copy.summary()), (generator.spec(), generator.summary()));
        assert_eq!(samples(&copy), samples(&generator));
    }
    *bytes.last_mut().unwrap() ^= 1;
    for damaged in [&bytes[..], &bytes[..bytes.len() / 2], &[]] {
        let message = Generator::from_bytes(damaged, &device).unwrap_err().to_string();
        assert!(message.starts_with("the file is damaged"), "{message}");
    }
}

#[test]
fn a_job_is_watched_and_cancelled_from_another_thread_and_then_resumed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    let training = training(Data::Table(table()), 40);
    let mut first = job(training.plan(None).unwrap()).in_folder(&path, Existing::Refuse).unwrap();
    let (report, progress) = mpsc::sync_channel(0);
    let worker = std::thread::spawn(move || {
        first.run(&mut |now| match report.send(now.steps) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        })
    });
    assert_eq!(progress.into_iter().take(3).collect::<Vec<_>>(), [1, 2, 3]);
    let summary = worker.join().unwrap().unwrap().summary().clone();
    assert_eq!((summary.steps, summary.is_finished), (4, false));

    let earlier = Existing::Resume.earlier(&path).unwrap();
    let resume = |overrides| {
        let rest = Training { data: training.data.clone(), overrides, ..Training::default() };
        job(rest.plan(earlier.as_ref()).unwrap()).in_folder(&path, Existing::Resume)
    };
    let changed = resume(Overrides { lr: Some(0.5), ..Overrides::default() });
    assert!(matches!(changed, Err(Error::CannotResume { .. })));
    let resumed = finish(resume(Overrides::default()).unwrap());
    assert_eq!(samples(&resumed), samples(&fit(Data::Table(table()), 40)));
    assert!(Run::open(&path).unwrap().summary().unwrap().is_finished);
}

#[test]
fn a_further_file_is_read_like_the_training_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data.csv");
    write_csv(&path);
    let reading = ReadOptions { gaps: vec!["-999".into()], ..ReadOptions::default() };
    let spec =
        Training { reading, ..training(Data::File(path.clone()), 1) }.plan(None).unwrap().spec;
    let other = folder.path().join("other.csv");
    std::fs::write(&other, "d,note,c,b,a\n4,x,3,-999,1\n").unwrap();
    let rows = spec.read_rows(&other, &ReadOptions::default()).unwrap();
    assert_eq!(format!("{:?}", rows.values()), "[1.0, NaN, 3.0, 4.0]");
    assert!(matches!(spec.refuse_to_overwrite(&path, &[]), Err(Error::IsInput { .. })));
}

#[test]
fn a_setting_without_effect_is_refused_by_its_own_name() {
    let usual = || training(Data::File("moons".into()), 1);
    let pool = Overrides { pool: Some(512), ..Overrides::default() };
    let gaps = ReadOptions { gaps: vec!["?".into()], ..ReadOptions::default() };
    for (training, name) in [
        (Training { overrides: pool, ..usual() }, "`pool`"),
        (Training { reading: gaps.clone(), ..usual() }, "`gaps`"),
        (Training { reading: gaps, data: Some(Data::Table(table())), ..usual() }, "`gaps`"),
    ] {
        let message = training.plan(None).unwrap_err().to_string();
        assert!(message.starts_with(&format!("{name} cannot apply")), "{message}");
    }
}
