//! `cargo xtask bench-sizes`.

use std::io::{BufWriter, Write};
use std::time::Instant;

use crate::Result;
use crate::fm::Fm;
use crate::process::peak_megabytes;
use crate::table::{Table, figure};

const SHAPES: [[usize; 2]; 8] = [
    [50, 1],
    [50, 10],
    [10_000, 10],
    [100_000, 10],
    [1_000_000, 10],
    [1000, 100],
    [1000, 1000],
    [10_000, 1000],
];
/// The rows that are filled and scored.
const ASKED_ROWS: usize = 200;

pub fn run(fm: &Fm) -> Result<()> {
    commands(fm)?;
    samples(fm)?;
    long_run(fm)
}

/// Related columns. In a mixed table, every third holds words and every fifth has gaps.
fn write_table(
    fm: &Fm,
    name: &str,
    [rows, columns]: [usize; 2],
    is_mixed: bool,
    gaps: f64,
) -> Result<()> {
    let mut file = BufWriter::new(std::fs::File::create(fm.file(name))?);
    let mut state = rows as u64;
    let mut random = || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1u64 << 53) as f64
    };
    writeln!(
        file,
        "{}",
        (0..columns).map(|column| format!("c{column}")).collect::<Vec<_>>().join(",")
    )?;
    for _ in 0..rows {
        let hidden = random();
        let cell = |column: usize| {
            let value = (hidden * (1 + column % 7) as f64).sin() + random();
            let has_gaps = is_mixed && column % 5 == 4;
            match random() < gaps + if has_gaps { 0.1 } else { 0.0 } {
                true => "NA".into(),
                false if is_mixed && column % 3 == 2 => {
                    format!("w{}", (value * (2 + column % 11) as f64) as i32)
                }
                false => format!("{value:.6}"),
            }
        };
        writeln!(file, "{}", (0..columns).map(cell).collect::<Vec<_>>().join(","))?;
    }
    Ok(file.flush()?)
}

fn commands(fm: &Fm) -> Result<()> {
    let header = [
        "Rows x columns",
        "Columns",
        "train",
        "Peak, MB",
        "sample 1",
        "sample 1,000",
        "fill",
        "score",
        "eval",
    ];
    let table = Table::new(
        &format!("Seconds of each process, with 100 steps and {ASKED_ROWS} rows to fill or score"),
        &header,
    );
    for (shape @ [rows, columns], is_mixed) in
        [false, true].into_iter().flat_map(|kind| SHAPES.map(|shape| (shape, kind)))
    {
        if is_mixed && columns == 1 {
            continue;
        }
        write_table(fm, "data.csv", shape, is_mixed, 0.0)?;
        write_table(fm, "gaps.csv", [ASKED_ROWS, columns], is_mixed, 0.2)?;
        write_table(fm, "whole.csv", [ASKED_ROWS, columns], is_mixed, 0.0)?;
        let started = Instant::now();
        let peak = peak_megabytes(&mut fm.command("train data.csv --steps 100 --out run")?)?;
        let mut row = vec![
            format!("{rows} x {columns}"),
            if is_mixed { "mixed" } else { "numbers" }.into(),
            figure(started.elapsed().as_secs_f64()),
            peak.map_or("-".into(), figure),
        ];
        for arguments in [
            "sample run -n 1 --out new.csv",
            "sample run -n 1000 --out new.csv",
            "fill run gaps.csv --out new.csv",
            "score run whole.csv --out new.csv",
            "eval run",
        ] {
            // Words have no density.
            let is_refused = is_mixed && arguments.starts_with("score");
            row.push(if is_refused { "-".into() } else { figure(fm.seconds(arguments)?) });
        }
        table.row(&row);
    }
    Ok(())
}

fn samples(fm: &Fm) -> Result<()> {
    fm.json("train moons --recipe quick --out run")?;
    let table = Table::new(
        "Seconds to write samples of a quick model as CSV, at 8 evaluations",
        &["Samples", "One thread", "All threads"],
    );
    for count in [1, 1000, 100_000, 1_000_000, 10_000_000] {
        let seconds = |threads| {
            fm.seconds(&format!("sample run -n {count} --nfe 8 --out new.csv {threads}"))
                .map(figure)
        };
        table.row(&[count.to_string(), seconds("--threads 1")?, seconds("")?]);
    }
    Ok(())
}

fn long_run(fm: &Fm) -> Result<()> {
    let table = Table::new("Training for longer", &["Steps", "Seconds", "Peak, MB"]);
    for steps in [3000, 30_000] {
        let started = Instant::now();
        let peak = peak_megabytes(
            &mut fm.command(&format!("train --recipe quick --steps {steps} --out run"))?,
        )?;
        table.row(&[
            steps.to_string(),
            figure(started.elapsed().as_secs_f64()),
            peak.map_or("-".into(), figure),
        ]);
    }
    Ok(())
}
