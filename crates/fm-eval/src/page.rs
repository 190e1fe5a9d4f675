use base64::prelude::{BASE64_STANDARD, Engine};
use html_escape::encode_quoted_attribute as escape;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 75rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd }
img { max-width: 100% }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .3rem 1.5rem .3rem 0; text-align: left; border-bottom: 1px solid #eee }
.finding { margin: .6rem 0; padding: .6rem 1rem; border-left: .4rem solid #888; background: #f6f6f6 }
.finding p { margin: .2rem 0 }
.good { border-color: #2a8a4a } .fair { border-color: #d99a00 } .poor { border-color: #c0392b }
.charts { display: flex; flex-wrap: wrap; gap: 1.5rem 2.5rem; align-items: flex-start }
figure { margin: 0; max-width: 100%; font-size: .85rem; break-inside: avoid }
figcaption { font-weight: bold; font-size: 1rem }
figure td, figure th { padding: .1rem .5rem .1rem 0; font-weight: normal; border: 0 }
.bars { width: 22rem } .bars table { width: 100% } .bars th { width: 48%; overflow-wrap: anywhere }
.bars td div { height: .5rem; font-size: .65rem; line-height: .5rem; margin: 2px 0; white-space: nowrap }
.bars td span { display: inline-block; height: 100%; margin-right: .3rem; print-color-adjust: exact }
.grids { display: flex; flex-wrap: wrap; gap: 0 2rem }
.grids td { text-align: center; min-width: 2.6rem; padding: .2rem; print-color-adjust: exact }
.grids th { max-width: 11rem } .grids tr:first-child th { max-width: 4.4rem; font-size: .7rem; text-align: center; vertical-align: bottom; overflow-wrap: anywhere }
</style>
"#;

/// The colours of real rows and of samples.
const COLOURS: [&str; 2] = ["31,119,180", "255,127,14"];
const SIDES: [&str; 2] = ["Real rows", "Samples"];

/// The shares of real rows and of samples in some bins: bars, or a grid if it has `columns`.
#[derive(Clone, Debug)]
pub struct Chart {
    /// What is counted.
    pub title: String,
    /// The label of each bar, or of each row of the grid.
    pub rows: Vec<String>,
    /// The label of each column of the grid.
    pub columns: Vec<String>,
    /// Those of real rows and those of samples, row by row.
    pub shares: [Vec<f64>; 2],
}

impl Chart {
    fn markup(&self) -> String {
        let width = self.columns.len().max(1);
        let most =
            self.shares.iter().flatten().fold(f64::MIN_POSITIVE, |most, &share| most.max(share));
        let is_used = |row: usize, column: usize| {
            self.shares.iter().any(|shares| shares[row * width + column] > 0.0)
        };
        let rows =
            (0..self.rows.len()).filter(|&row| (0..width).any(|column| is_used(row, column)));
        let columns =
            (0..width).filter(|&column| (0..self.rows.len()).any(|row| is_used(row, column)));
        let table = |head: String, cells: &dyn Fn(usize) -> String| {
            let lines = rows
                .clone()
                .map(|row| format!("<tr><th>{}</th>{}</tr>", escape(&self.rows[row]), cells(row)));
            format!("<table>{head}{}</table>", lines.collect::<String>())
        };
        let bar = |side: usize, row: usize| {
            let share = self.shares[side][row];
            format!(
                r#"<div><span style="width:{:.1}%;background:rgb({})"></span>{:.1}%</div>"#,
                72.0 * share / most,
                COLOURS[side],
                100.0 * share
            )
        };
        let grid = |side: usize| {
            let labels =
                columns.clone().map(|column| format!("<th>{}</th>", escape(&self.columns[column])));
            let cell = |share: f64| {
                format!(
                    r#"<td style="background:rgba({},{:.2})">{:.0}</td>"#,
                    COLOURS[side],
                    0.7 * share / most,
                    100.0 * share
                )
            };
            let head =
                format!("<tr><th><b>{}</b></th>{}</tr>", SIDES[side], labels.collect::<String>());
            table(head, &|row| {
                columns
                    .clone()
                    .map(|column| cell(self.shares[side][row * width + column]))
                    .collect()
            })
        };
        let title = escape(&self.title);
        if self.columns.is_empty() {
            let bars =
                table(String::new(), &|row| format!("<td>{}{}</td>", bar(0, row), bar(1, row)));
            format!(r#"<figure class="bars"><figcaption>{title}</figcaption>{bars}</figure>"#)
        } else {
            format!(
                r#"<figure><figcaption>{title}</figcaption><div class="grids scroll">{}{}</div></figure>"#,
                grid(0),
                grid(1)
            )
        }
    }
}

/// One HTML file that needs nothing else. All that is added to it stays text.
#[derive(Clone, Debug)]
pub struct Page(String);

impl Page {
    /// An empty page.
    pub fn new(title: &str) -> Self {
        Self(format!("{HEAD}<title>{0}</title>\n<h1>{0}</h1>\n", escape(title)))
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.push(&format!("<h2>{}</h2>", escape(text)))
    }

    /// Adds a paragraph.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.push(&format!("<p>{}</p>", escape(text)))
    }

    /// Adds a table whose first row is its header.
    pub fn table(&mut self, rows: &[Vec<String>]) -> &mut Self {
        self.push(r#"<div class="scroll"><table>"#);
        for (index, row) in rows.iter().enumerate() {
            let tag = if index == 0 { "th" } else { "td" };
            let cells: String =
                row.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect();
            self.push(&format!("<tr>{cells}</tr>"));
        }
        self.push("</table></div>")
    }

    /// Adds a box with a `title` and some paragraphs. The grades `good`, `fair` and `poor` colour it.
    pub fn finding(&mut self, grade: &str, title: &str, paragraphs: &[String]) -> &mut Self {
        self.push(&format!(r#"<div class="finding {}"><b>{}</b>"#, escape(grade), escape(title)));
        paragraphs.iter().for_each(|paragraph| _ = self.text(paragraph));
        self.push("</div>")
    }

    /// Adds charts side by side.
    pub fn charts(&mut self, charts: &[Chart]) -> &mut Self {
        self.push(r#"<div class="charts">"#);
        charts.iter().for_each(|chart| _ = self.push(&chart.markup()));
        self.push("</div>")
    }

    /// Adds a PNG file.
    pub fn picture(&mut self, description: &str, png: &[u8]) -> &mut Self {
        self.push(&format!(
            r#"<img alt="{}" src="data:image/png;base64,{}">"#,
            escape(description),
            BASE64_STANDARD.encode(png)
        ))
    }

    /// The file.
    pub fn finish(self) -> String {
        self.0 + "</html>\n"
    }

    fn push(&mut self, markup: &str) -> &mut Self {
        self.0.extend([markup, "\n"]);
        self
    }
}
