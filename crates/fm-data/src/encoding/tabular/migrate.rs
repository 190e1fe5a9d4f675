//! The codes of format 1, which had links between categories and orders of dates in place of rules.

use serde::Deserialize;
use serde_json::{Value, json};

use super::column::ColumnEncoding;
use super::quantiles::Quantiles;
use super::timeline::Timeline;
use crate::Rule;
use crate::rules::derive::{Derivation, Latent, rounded};
use crate::rules::expr::{Expr, Function, Relation};

#[derive(Deserialize)]
struct After {
    anchor: usize,
    delay: Quantiles,
}

#[derive(Deserialize)]
struct Order {
    earlier: usize,
    later: usize,
    least: f64,
}

#[derive(Deserialize)]
struct Link {
    from: usize,
    to: usize,
    /// The value that each level of `from` decides.
    values: Vec<Option<f64>>,
}

fn plus(a: Expr, b: Expr) -> Expr {
    Expr::Sum(vec![(a, false), (b, false)])
}

/// Rewrites the JSON of a codec that was saved in run format 1. Its codes stay as they were.
pub fn upgrade_codec(codec: &mut Value) -> serde_json::Result<()> {
    let Some(old) = codec.get_mut("tabular").filter(|old| old.is_object()) else { return Ok(()) };
    let timeline = Timeline::deserialize(&old["timeline"])?;
    let orders = Vec::<Order>::deserialize(&old["timeline"]["orders"])?;
    let saved = Vec::<Value>::deserialize(&old["fields"])?;
    let field = |saved: &Value| match saved.get("after") {
        Some(_) => Ok(ColumnEncoding::Derived),
        None => ColumnEncoding::deserialize(saved),
    };
    let mut fields: Vec<ColumnEncoding> = saved.iter().map(field).collect::<Result<_, _>>()?;
    let mut order: Vec<usize> = (0..fields.len()).collect();
    let mut latents = Vec::new();
    let mut rules: Vec<Rule> = Vec::new();
    let mut derived = Vec::new();
    let damaged = || serde::de::Error::custom("it names a column that it does not have");
    // The dates were listed so that each came after its anchor.
    for &(column, [low, high], _) in &timeline.dates {
        let mut formula = Expr::Column(column);
        if let Some(after) = saved.get(column).ok_or_else(damaged)?.get("after") {
            let After { anchor, delay } = After::deserialize(after)?;
            latents.push(Latent::Number(rounded(formula.minus(Expr::Column(anchor)), 6)));
            order[column] = fields.len();
            formula = plus(Expr::Column(anchor), Expr::Column(fields.len()));
            fields.push(ColumnEncoding::Number(delay));
        }
        let mut bounds = vec![formula, Expr::Number(low)];
        for &Order { earlier, least, .. } in orders.iter().filter(|order| order.later == column) {
            rules
                .push(Expr::Column(earlier).compare(Relation::AtMost, Expr::Column(column)).into());
            bounds.push(Expr::Call(
                Function::Coalesce,
                vec![plus(Expr::Column(earlier), Expr::Seconds(least)), Expr::Number(low)],
            ));
        }
        if bounds.len() > 2 {
            let formula = Expr::Call(
                Function::Min,
                vec![Expr::Call(Function::Max, bounds), Expr::Number(high)],
            );
            derived.push(Derivation { column, formula });
        }
    }
    for Link { from, to, values } in Vec::<Link>::deserialize(&old["links"])? {
        let levels = fields.get(from).and_then(ColumnEncoding::levels).ok_or_else(damaged)?;
        let entries =
            levels.values().zip(values).filter_map(|(key, value)| Some([key, key, value?]));
        let formula = Expr::Lookup(Expr::Column(from).into(), entries.collect());
        rules.push(Expr::Column(to).compare(Relation::Equal, formula.clone()).into());
        derived.push(Derivation { column: to, formula });
    }
    order
        .splice(0..0, (0..saved.len()).filter(|&column| fields[column] == ColumnEncoding::Derived));
    *old = json!({
        "corner": old["corner"], "gaps": old["gaps"], "timeline": timeline, "fields": fields,
        "latents": latents, "order": order, "hints": 0, "rules": rules, "derived": derived,
    });
    Ok(())
}
