//! `fm` beside the fastest of several peers.

use serde_json::Value;

use crate::Result;
use crate::table::{Table, figure, with_ratio};

pub struct Contest<'a> {
    pub table: &'a Table,
    /// Each peer's times, under its name.
    pub peers: Value,
    pub backends: &'a [&'a str],
}

impl Contest<'_> {
    pub fn table(title: &str, backends: &[&str]) -> Table {
        let ours: Vec<String> =
            backends.iter().map(|backend| format!("fm on {backend:<9}")).collect();
        let mut header = vec!["Measure                   ", "Fastest peer           ", "Its time"];
        header.extend(ours.iter().map(String::as_str));
        header.push("The other peers");
        Table::new(title, &header)
    }

    /// Prints the peers' times under `key`, and what `ours` measures on each backend.
    pub fn row(&self, title: String, key: &str, ours: impl Fn(&str) -> Result<f64>) -> Result<()> {
        let peers = self.peers.as_object().into_iter().flatten();
        let mut times: Vec<(&String, f64)> =
            peers.filter_map(|(name, times)| Some((name, times[key].as_f64()?))).collect();
        times.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (&(name, fastest), others) = times.split_first().ok_or("no peer was timed")?;
        let mut row = vec![title, name.clone(), figure(fastest)];
        for backend in self.backends {
            row.push(with_ratio(ours(backend)?, fastest));
        }
        let others = others.iter().map(|(name, time)| format!("{name} {}", figure(*time)));
        row.push(others.collect::<Vec<_>>().join("; "));
        self.table.row(&row);
        Ok(())
    }
}
