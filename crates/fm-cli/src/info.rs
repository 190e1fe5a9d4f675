//! `fm info`.

use std::path::PathBuf;

use fm_model::{Adapter, Origin, Result, Run};
use serde_json::json;

use crate::common::Common;
use crate::report::{Report, aligned};
use crate::summary::add_training;

#[derive(clap::Args)]
pub struct Args {
    /// A folder made by `fm train`; leave it out to list the adapters that wgpu finds
    run: Option<PathBuf>,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let Some(path) = &args.run else { return adapters(common) };
    let run = Run::open_trained(path)?;
    let spec = run.spec();
    let schema = run.spec().codec.schema();
    let parameters = spec.parameters() as u64;
    let mut report = Report::new(&common.backend.open()?, spec.to_json());
    let file = spec.origin.as_ref().and_then(Origin::file);
    let source = file.map_or("a table in memory".into(), |file| file.display().to_string());
    report.line("data", format!("{source}: {}", spec.describe_data()));
    if let Some(entity) = spec.entity.as_ref().filter(|entity| entity.count < spec.rows) {
        report.line("entities", entity.count);
    }
    match &schema.names {
        _ if schema.is_typed() => report.text += &format!("\n{}\n", aligned(&spec.column_table())),
        Some(names) => report.line("columns", names.join(", ").escape_debug()),
        None => report.line("items", format!("{} of shape {:?}", schema.dtype, schema.item_shape)),
    }
    if !spec.codec.rules().is_empty() {
        report.text += &format!("{}\n", spec.rule_list(usize::MAX));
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
    if let Some(summary) = run.summary() {
        add_training(&mut report, summary);
    }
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
