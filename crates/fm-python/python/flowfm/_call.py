"""One call into Rust: its threads and backend, its progress, and where its result goes."""

import html
import logging
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from flowfm._options import Path, as_json

BAR_LENGTH = 30


class Output(NamedTuple):
    path: Path | None
    replace: bool
    is_frame: bool


class Target(NamedTuple):
    path: Path | None
    resume: bool
    replace: bool


class Call:
    """Takes its own keywords out of `options`. As a context, it clears its progress bar."""

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        self.rest = dict(options or {})
        self.backend = self.rest.pop("backend", None) or "auto"
        self.threads = self.rest.pop("threads", None)
        self._progress = self.rest.pop("progress", None)
        if not isinstance(self.backend, str):
            raise TypeError("`backend` takes a name, such as 'wgpu'")
        if self.threads is not None and not (
            hasattr(self.threads, "__index__") and self.threads > 0
        ):
            raise ValueError("`threads` must be a whole number above 0, or None for all cores")
        self._width = 0
        self._display: Any = None

    def options(self, **more: Any) -> str:
        return as_json(self.rest | more)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def on_note(self, text: str) -> None:
        self._clear()
        logging.getLogger("flowfm").warning("%s", text)

    def on_progress(self, share: float, text: str) -> None:
        if self._progress is False:
            return
        if _is_in_notebook():
            self._show(f'<progress value="{share:.3f}"></progress> {html.escape(text)}', text)
        elif sys.stderr is not None and (self._progress or sys.stderr.isatty()):
            line = f"[{'#' * round(BAR_LENGTH * share):-<{BAR_LENGTH}}] {text}"
            print(f"\r{line:<{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = len(line)

    def _show(self, page: str, text: str) -> None:
        from IPython.display import display

        contents = {"text/html": page, "text/plain": text}
        if self._display is None:
            self._display = display(contents, raw=True, display_id=True)
        else:
            self._display.update(contents, raw=True)

    def _clear(self) -> None:
        if self._display is not None:
            self._show("", "")
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
            self._width = 0


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
