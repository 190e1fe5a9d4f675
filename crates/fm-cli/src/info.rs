//! `fm info`.

use std::path::PathBuf;

use fm_data::Vocabulary;
use fm_model::{Adapter, Result, Run, Spec, Summary};
use serde_json::{Value, json};

use crate::common::{Common, Report, aligned};

#[derive(clap::Args)]
pub struct Args {
    /// A folder made by `fm train`; leave it out to list the adapters that wgpu finds
    run: Option<PathBuf>,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let Some(path) = &args.run else { return adapters(common) };
    let run = Run::open_trained(path)?;
    let (spec, schema) = (run.spec(), run.spec().codec.schema());
    let parameters = spec.parameters() as u64;
    let json = json!({
        "format": spec.fm_format, "origin": spec.origin, "rows": spec.rows, "schema": schema,
        "parameters": parameters, "recipe": spec.recipe, "reflows": spec.reflows,
    });
    let mut report = Report::new(&common.backend.open()?, json);
    let source = spec
        .origin
        .as_ref()
        .map_or("a table in memory".into(), |origin| origin.data.display().to_string());
    report.line("data", format!("{source}: {}", size(spec)));
    report.json["columns"] = columns_json(spec);
    match &schema.names {
        _ if !schema.styles.is_empty() => {
            report.text += &format!("\n{}\n", aligned(&columns(spec)))
        }
        Some(names) => report.line("columns", names.join(", ").escape_debug()),
        None => report.line("items", format!("{} of shape {:?}", schema.dtype, schema.item_shape)),
    }
    if !schema.conditions.is_empty() {
        let labels = schema.labels();
        report.line(
            "conditions",
            schema
                .conditions
                .iter()
                .map(|&position| labels[position].as_str())
                .collect::<Vec<_>>()
                .join(", ")
                .escape_debug(),
        );
    }
    if let Some(source) = spec.origin.as_ref().and_then(|origin| origin.source.as_ref()) {
        report.line("source", source.display());
    }
    if spec.reflows > 0 {
        report.line("reflows", spec.reflows);
    }
    report.line("parameters", parameters);
    run.summary().into_iter().for_each(|summary| add_training(&mut report, summary));
    report.text += "\n# The recipe, as a file for --recipe\n";
    for (key, value) in report.json["recipe"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
    {
        report.text += &format!("{key} = {value}\n");
    }
    Ok(report)
}

fn adapters(common: &Common) -> Result<Report> {
    let all = Adapter::all();
    let mut report = Report::new(&common.backend.open()?, json!({ "adapters": all }));
    let row = |adapter: &Adapter| {
        let half = if adapter.has_half { "yes" } else { "no" };
        let buffer = format!("{} MiB", adapter.buffer_bytes >> 20);
        [&adapter.name, adapter.kind, adapter.interface, &buffer, half].map(String::from).into()
    };
    let header = ["adapter", "kind", "interface", "largest buffer", "half precision"];
    let rows = [header.map(String::from).into()].into_iter().chain(all.iter().map(row));
    report.text = if all.is_empty() {
        "wgpu finds no adapter, or is not in this build; the backends flex and ndarray use the CPU\n".into()
    } else {
        aligned(&rows.collect::<Vec<_>>())
    };
    Ok(report)
}

/// The type of each column, as a table with a header. Of a long one, only the columns that are no
/// plain numbers are listed beyond the first.
pub fn columns(spec: &Spec) -> Vec<Vec<String>> {
    const ALWAYS_LISTED: usize = 40;
    let schema = spec.codec.schema();
    let listed = (0..schema.dim())
        .filter(|&column| column < ALWAYS_LISTED || !schema.kind(column).is_numeric());
    let mut rows = vec![["column", "type", ""].map(String::from).to_vec()];
    rows.extend(listed.map(|column| {
        [schema.label(column)].into_iter().chain(spec.codec.describe(column)).collect()
    }));
    let left_out = schema.dim() + 1 - rows.len();
    rows.extend(
        (left_out > 0).then(|| vec![format!("{left_out} more"), "number".into(), String::new()]),
    );
    rows
}

/// The name and type of each column of a text file.
pub fn columns_json(spec: &Spec) -> Value {
    let schema = spec.codec.schema();
    schema.styles.keys().map(|&column| json!({ "name": schema.label(column), "type": spec.codec.describe(column)[0] })).collect()
}

/// The size of the data, in words.
pub fn size(spec: &Spec) -> String {
    let dim = spec.codec.schema().dim();
    if let Some(Vocabulary { unit, tokens }) = &spec.codec.schema().vocabulary {
        return format!(
            "{} lines of up to {} {unit}, {} different ones",
            spec.rows,
            spec.codec.dim() - 1,
            tokens.len()
        );
    }
    if let Some(image) = spec.codec.schema().image {
        let classes = spec
            .codec
            .classes(dim - 1)
            .map(|classes| format!(" in {} classes", classes.len()))
            .unwrap_or_default();
        return format!(
            "{} {} images of {}x{}{classes}",
            spec.rows,
            if image.channels < 3 { "grey" } else { "colour" },
            image.width,
            image.height
        );
    }
    format!("{} rows of {dim} {}", spec.rows, if dim == 1 { "value" } else { "values" })
}

/// Adds the steps and losses to both forms of `report`.
pub fn add_training(report: &mut Report, summary: &Summary) {
    let Summary { steps, model_step, is_finished, history, .. } = summary;
    let recent = history.recent().unwrap_or_default();
    let held_out =
        history.held_out.iter().rfind(|(step, _)| step <= model_step).map(|&(_, loss)| loss);
    let fields: [(&str, Value); 6] = [
        ("steps", json!(steps)),
        ("model_step", json!(model_step)),
        ("finished", json!(is_finished)),
        ("loss", json!(recent.loss())),
        ("loss_by_time", json!(recent.by_bin())),
        ("held_out_loss", json!(held_out)),
    ];
    fields.into_iter().for_each(|(key, value)| report.json[key] = value);
    let remark = match (is_finished, model_step < steps) {
        (false, _) => ", unfinished; `fm train --resume` goes on".into(),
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
}
