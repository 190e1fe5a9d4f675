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
</style>
"#;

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
