//! The codes of lines of text.

use fm_core::{Error, Key, Result, Rng};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::encoding::Encoding;
use crate::{Purpose, Schema};

/// A code is the tokens' numbers as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub length: usize,
    /// The number that ends a line.
    pub end: usize,
}

impl Encoding for Tokens {
    fn dim(&self, _: &Schema) -> usize {
        self.length
    }

    fn encode(&self, _: &Schema, row: &[f64], _: Purpose, _: &mut Rng, code: &mut [f32]) {
        code.iter_mut().zip(row).for_each(|(code, &token)| *code = token as f32);
    }

    fn decode(&self, _: &Schema, code: &[f32], row: &mut [f64]) {
        let row = &mut row[..self.length];
        let end = self.end as f64;
        let given = row.iter().rposition(|token| !token.is_nan()).map_or(0, |last| last + 1);
        row.iter_mut()
            .zip(code)
            .filter(|(token, _)| token.is_nan())
            .for_each(|(token, &code)| *token = code.into());
        // The line ends at the first sign of its end after what was given.
        if let Some(rest) = row[given..].iter().position(|&token| token >= end) {
            row[given + rest..].fill(end + 1.0);
            row[given + rest] = end;
        }
    }

    /// Each token is a fixed random corner of a cube, so that a squared distance counts about the
    /// positions that differ.
    fn embed(&self, code: &[f32], point: &mut Vec<f32>) {
        const SIDES: usize = 16;
        for &token in code {
            let bits: u32 = Key::new(token as u64).rng().random();
            point.extend(
                (0..SIDES).map(|side| (bits >> side & 1) as f32 * (2.0 / SIDES as f32).sqrt()),
            );
        }
    }

    fn check_density(&self, _: &Schema) -> Result<()> {
        Err(Error::Invalid("tokens have no density".into()))
    }
}
