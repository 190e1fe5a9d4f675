//! The part of `cargo xtask bench-peers` that is about the sphere and tokens.

use crate::Result;
use crate::fm::Fm;
use crate::process::number;
use crate::python::Python;
use crate::table::{Table, figure, with_ratio};

pub fn speed(fm: &Fm, python: &Python) -> Result<()> {
    let header =
        ["Space", "Batch x width", "Measure             ", "flow_matching", "fm             "];
    let table = Table::new("The plain networks on the sphere and over 20 tokens", &header);
    for (space, data, solver) in
        [("sphere", "sphere.npy --geometry sphere", "euler"), ("tokens", "tokens.txt", "jump")]
    {
        for (batch, width) in [(256, 64), (512, 128), (2048, 256)] {
            let peer =
                python.json("spaces.py", &format!("{space} {batch} {width}"), &[&fm.file("")])?;
            let step = fm.training_ms(|steps| {
                format!("train {data} --recipe plain --backend flex --batch-size {batch} --hidden {width},{width},{width} --steps {steps} --out timed")
            })?;
            for (measure, key, ours) in [
                ("training, ms/step", "train_ms", step),
                ("sampling, us/row/NFE", "eval_us", fm.solver_us("flex", solver, 512)?),
            ] {
                let peer = number(&peer, key)?;
                table.row(&[
                    space.into(),
                    format!("{batch} x {width}"),
                    measure.into(),
                    figure(peer),
                    with_ratio(ours, peer),
                ]);
            }
        }
    }
    Ok(())
}
