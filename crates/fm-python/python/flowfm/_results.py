"""The results of evaluations and comparisons."""

import base64
import html
import json
from typing import Any

from flowfm._options import Path


class _Findings:
    #: What was measured, and what was left out.
    notes: list[str]

    def __init__(self, text: str, notes: list[str]) -> None:
        self._text, self.notes = text, notes

    def __repr__(self) -> str:
        return self._text + "\n".join(self.notes)


class Evaluation(_Findings):
    """A model, judged against real rows. A notebook shows its whole report."""

    #: For each metric, the value of the `"model"` and that of `"real"` rows.
    metrics: dict[str, dict[str, float | None]]
    #: How far each column is from the real one.
    columns: list[dict[str, Any]]
    #: The same for the pairs of columns that fit worst.
    pairs: list[dict[str, Any]]
    #: For a table, the `grade`, `text` and `advice` on its fidelity, rules and privacy.
    verdict: dict[str, dict[str, str | None]]
    #: The columns that a classifier tells samples by.
    giveaways: list[dict[str, Any]]
    #: Each rule of the data, and the share of the samples that break it.
    rules: list[dict[str, Any]]
    #: The tests for copies, closeness and membership, and the columns that were replaced.
    privacy: dict[str, Any]
    #: How well the `target` is predicted after learning from samples, and from real rows.
    usefulness: dict[str, Any] | None
    #: The measured network evaluations for each sample; None for another tool's samples.
    nfe: float | None
    #: The report, as a page that needs no other file. That of a table shows no single real row.
    html: str

    def __init__(self, figures: str, text: str, notes: list[str], page: str) -> None:
        super().__init__(text, notes)
        vars(self).update(json.loads(figures), html=page)

    def save(self, path: Path, *, force: bool = False) -> None:
        """Write the report. An existing file is replaced only with `force`."""
        with open(path, "w" if force else "x", encoding="utf-8") as file:
            file.write(self.html)

    def _repr_html_(self) -> str:
        # In a frame, the report's styles stay out of the notebook.
        style = "width: 100%; height: 640px; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


class Comparison(_Findings):
    """Choices compared at equal numbers of network evaluations. A notebook shows their plot."""

    #: One record for each choice and budget. `pandas.DataFrame(results)` makes a table of them.
    results: list[dict[str, Any]]
    #: The plot, as a PNG file.
    png: bytes

    def __init__(self, results: str, text: str, notes: list[str], png: bytes) -> None:
        super().__init__(text, notes)
        self.results, self.png = json.loads(results), png

    def _repr_html_(self) -> str:
        picture = f"data:image/png;base64,{base64.b64encode(self.png).decode()}"
        return f'<pre>{html.escape(repr(self))}</pre><img src="{picture}" alt="Quality by budget">'
