//! The data and the training of a run, as `fm train` and `fm info` both tell them.

use fm_model::{Copies, Spec, Summary};

use crate::report::Report;

/// The name of the data, if it is a built-in set.
fn builtin(spec: &Spec) -> Option<String> {
    Some(spec.origin.as_ref()?.builtin()?.to_string())
}

/// The data, in words. A built-in set is named, because it may be there by default and not by choice.
pub fn data(spec: &Spec) -> String {
    match builtin(spec) {
        Some(name) => format!("the built-in set {name}, {}", spec.describe_data()),
        None => spec.describe_data(),
    }
}

/// Adds the name of a built-in set to both forms of `report`.
pub fn add_builtin(report: &mut Report, spec: &Spec) {
    if let Some(name) = builtin(spec) {
        report.line(
            "data",
            format!("the built-in set {name}; for your own data, run `fm train FILE`"),
        );
        report.json["builtin"] = name.into();
    }
}

/// Adds the steps and losses to both forms of `report`.
pub fn add_training(report: &mut Report, summary: &Summary) {
    let Summary { steps, model_step, is_finished, history, copies, .. } = summary;
    let recent = history.recent().unwrap_or_default();
    let held_out = summary.held_out_loss();
    report.extend(summary.to_json());
    let remark = match (is_finished, model_step < steps) {
        (false, _) => ", unfinished; `fm train --resume` goes on".into(),
        (true, _) if copies.is_some_and(|copies| copies.fell_back) => {
            format!(
                "; kept the model of step {model_step}, because later ones copied training rows"
            )
        }
        (true, true) => {
            format!("; kept the model of step {model_step}, after which the held-out loss rose")
        }
        (true, false) => String::new(),
    };
    report.line("steps", format!("{steps}{remark}"));
    if *steps == 0 {
        return;
    }
    let held_out =
        held_out.map(|loss| format!(", and {loss:.4} on held-out rows")).unwrap_or_default();
    report.line("loss", format!("{:.4}{held_out}", recent.loss()));
    if let Some(Copies { samples, chance, .. }) = copies {
        let [exact, near, by_chance, near_by_chance] =
            [samples.exact, samples.near, chance.exact, chance.near].map(|share| 100.0 * share);
        report.line("copies", format!("{exact:.1}% of samples equal one entity's row and {near:.1}% are near one; chance gives up to {by_chance:.1}% and {near_by_chance:.1}%"));
    }
}
