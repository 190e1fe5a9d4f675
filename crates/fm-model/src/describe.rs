//! Models and results as tables and JSON, which the command prints and Python returns.

use fm_core::text::counted;
use fm_data::Rule;
use serde_json::{Map, Value, json};

use crate::{Comparison, Evaluation, Finding, Spec, Statistics, Summary};

impl Spec {
    /// The type of each column, as a table with a header. Of a long one, only the columns that are no
    /// plain numbers are listed beyond the first.
    pub fn column_table(&self) -> Vec<Vec<String>> {
        const ALWAYS_LISTED: usize = 40;
        let schema = self.codec.schema();
        let listed = (0..schema.dim())
            .filter(|&column| column < ALWAYS_LISTED || !schema.kind(column).is_numeric());
        let mut rows = vec![["column", "type", ""].map(String::from).to_vec()];
        rows.extend(listed.map(|column| {
            vec![schema.label(column), self.codec.type_name(column), self.codec.describe(column)]
        }));
        let left_out = schema.dim() + 1 - rows.len();
        rows.extend(
            (left_out > 0)
                .then(|| vec![format!("{left_out} more"), "number".into(), String::new()]),
        );
        rows
    }

    /// The rules that every sample obeys, in words.
    pub fn rules(&self) -> Vec<String> {
        self.codec.rules().iter().map(|rule| rule.words(self.codec.schema())).collect()
    }

    /// The same as a list under a title, with at `most` so many of them. It is empty without rules.
    pub fn rule_list(&self, most: usize) -> String {
        let rules = self.codec.rules();
        let line = |(rule, words): (&Rule, String)| {
            let remark = match rule.exceptions() {
                None => String::new(),
                Some(0) => " (given)".into(),
                Some(rows) => format!(" (given; broken by {} of the data)", counted(rows, "row")),
            };
            format!("  {}{remark}\n", words.replace(char::is_control, " "))
        };
        let title = (!rules.is_empty()).then(|| "rules that every sample obeys\n".into());
        let more = (rules.len() > most).then(|| format!("  and {} more\n", rules.len() - most));
        title
            .into_iter()
            .chain(rules.iter().zip(self.rules()).take(most).map(line))
            .chain(more)
            .collect()
    }

    /// The data, its columns and the recipe.
    pub fn to_json(&self) -> Value {
        let schema = self.codec.schema();
        let column =
            |&at: &usize| json!({ "name": schema.label(at), "type": self.codec.type_name(at) });
        let entity = self.entity.as_ref().map(|entity| {
            let columns: Vec<String> = entity.columns.iter().map(|&at| schema.label(at)).collect();
            json!({ "columns": columns, "count": entity.count })
        });
        json!({
            "format": self.fm_format,
            "kind": self.kind,
            "origin": self.origin,
            "rows": self.rows,
            "schema": schema,
            "columns": schema.styles.keys().map(column).collect::<Value>(),
            "entity": entity,
            "rules": self.rules(),
            "parameters": self.parameters() as u64,
            "recipe": self.recipe,
            "reflows": self.reflows,
        })
    }
}

impl Summary {
    /// The loss on the held-out rows, of the weights that were kept.
    pub fn held_out_loss(&self) -> Option<f64> {
        let checks = self.history.held_out.iter();
        checks.rev().find(|(step, _)| *step <= self.model_step).map(|&(_, loss)| loss)
    }

    /// The steps and the latest losses.
    pub fn to_json(&self) -> Value {
        let recent = self.history.recent().unwrap_or_default();
        json!({
            "steps": self.steps,
            "model_step": self.model_step,
            "finished": self.is_finished,
            "loss": recent.loss(),
            "loss_by_time": recent.by_bin(),
            "held_out_loss": self.held_out_loss(),
            "copies": self.copies,
        })
    }
}

impl Statistics {
    /// The work for each row.
    pub fn to_json(&self) -> Value {
        json!({ "nfe": count(self.nfe), "draws_per_row": count(self.draws), "derivative_passes": count(self.derivative_passes) })
    }
}

impl Evaluation<'_> {
    /// The verdict, with a line for each finding and each piece of advice. It is empty unless the data is a table.
    pub fn verdict_table(&self) -> Vec<Vec<String>> {
        let lines = |Finding { topic, grade, text, advice }| {
            let advice =
                advice.map(|advice| vec![String::new(), String::new(), (self.respell)(&advice)]);
            [vec![topic.into(), grade.to_string(), text]].into_iter().chain(advice)
        };
        self.verdict().into_iter().flat_map(lines).collect()
    }

    /// The metrics, the verdict and what it rests on.
    pub fn to_json(&self) -> Value {
        let metrics = self.metrics.iter().map(|metric| {
            (metric.key.to_owned(), json!({ "model": metric.model, "real": metric.real }))
        });
        let finding = |mut finding: Finding| {
            finding.advice = finding.advice.map(|advice| (self.respell)(&advice));
            (finding.topic.to_owned(), json!(finding))
        };
        json!({
            "nfe": (!self.is_foreign).then(|| count(self.nfe)),
            "metrics": metrics.collect::<Map<_, _>>(),
            "columns": self.columns,
            "pairs": self.pairs,
            "verdict": self.verdict().into_iter().map(finding).collect::<Map<_, _>>(),
            "giveaways": self.detection.as_ref().map_or(&[][..], |found| &found.giveaways),
            "rules": self.rules,
            "privacy": self.privacy,
            "usefulness": self.usefulness,
        })
    }
}

impl Comparison {
    /// One object for each of [`Comparison::records`].
    pub fn to_json(&self) -> Value {
        let records = self.records();
        let value = |cell: &String| match cell.parse() {
            _ if cell.is_empty() => Value::Null,
            parsed => parsed.unwrap_or_else(|_| cell.as_str().into()),
        };
        let object = |row: &Vec<String>| {
            records[0].iter().cloned().zip(row.iter().map(value)).collect::<Map<_, _>>()
        };
        records[1..].iter().map(object).collect()
    }
}

/// A measured mean. A whole one is written as an integer, for readers that expect one.
fn count(mean: f64) -> Value {
    if mean.fract() == 0.0 { json!(mean as u64) } else { json!(mean) }
}
