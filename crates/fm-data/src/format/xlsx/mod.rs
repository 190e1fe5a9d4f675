//! Excel workbooks.

mod sheet;
mod write;

use std::io::{self, Read};

use calamine::{Reader as _, SheetType, SheetVisible, Xlsx};

pub use write::write;

use super::{Input, Reader, archive, pick};
use crate::dataset::Seekable;
use crate::error::Reason;
use crate::limits::MAX_HELD_BYTES;
use crate::{Dataset, Frame};
use sheet::Sheet;

type Workbook = Xlsx<Box<dyn Seekable>>;

pub struct Excel;

impl Reader for Excel {
    fn recognises(&self, Input { dataset, .. }: Input<'_>) -> bool {
        dataset.has_extension("xlsx") || dataset.has_extension("xlsm")
    }

    fn options(&self, _: Input<'_>) -> &[&str] {
        &["columns", "conditions", "types", "entity", "header", "decimal", "dates", "gaps", "sheet"]
    }

    fn frame(&self, Input { dataset, options, like }: Input<'_>) -> Result<Option<Frame>, Reason> {
        let is_uncalculated = inspect(dataset)?;
        let mut workbook: Workbook = Xlsx::new(dataset.stored()?).map_err(damaged)?;
        let is_asked = options.sheet.is_some();
        let mut names = Vec::new();
        for sheet in workbook.sheets_metadata().to_vec() {
            let is_shown = is_asked || sheet.visible == SheetVisible::Visible;
            if is_shown
                && sheet.typ == SheetType::WorkSheet
                && sheet::has_cells(&mut workbook, &sheet.name)?
            {
                names.push(sheet.name);
            }
        }
        let name = pick(&names, "worksheet", options)?;
        let frame = Sheet::read(&mut workbook, name, is_uncalculated)
            .and_then(|sheet| sheet.frame(options, like));
        Ok(Some(frame.map_err(|reason| format!("worksheet '{name}': {reason}"))?))
    }
}

fn damaged(error: impl std::fmt::Display) -> String {
    format!("this is not an Excel workbook, or it is damaged ({error})")
}

/// Checks that the workbook unpacks to the size that it claims, and tells whether the program that
/// saved it has left its formulas for Excel to calculate.
fn inspect(dataset: &Dataset) -> Result<bool, Reason> {
    let mut archive = archive::open(dataset, "an Excel workbook", MAX_HELD_BYTES)?;
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(damaged)?;
        let size = member.size();
        if io::copy(&mut member.take(size + 1), &mut io::sink()).map_err(damaged)? > size {
            return Err(damaged("a part is larger than it claims").into());
        }
    }
    let mut settings = String::new();
    if let Ok(mut member) = archive.by_name("xl/workbook.xml") {
        member.read_to_string(&mut settings).ok();
    }
    Ok(settings.contains("fullCalcOnLoad=\"1\""))
}
