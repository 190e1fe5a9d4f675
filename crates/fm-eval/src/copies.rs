//! Which rows are copies of one entity's training row.

use fm_core::{Distribution, Error, Result, Rows};
use fm_kernels::pairwise::map_rows;

/// A near copy is at most this far from its row, as a share of its distance from any other entity's.
const NEAR: f32 = 0.5;
/// Squared distances below this may be rounding errors.
pub(crate) const ROUNDING: f32 = 1e-4;

/// How a row stands to the training rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    /// It is about as near to several entities.
    New,
    /// It is twice as near to one entity as to any other.
    NearCopy,
    /// It is a row that only one entity has.
    Copy,
}

/// The closeness of each of `rows` to `training`, whose rows belong to `owners`. A row that has an
/// entity in `own` is not compared with that one's rows.
///
/// A ratio of distances tells copying from a model that is merely too narrow, whose samples are
/// nearer to all rows at once.
pub fn closeness(
    rows: &Rows,
    own: &[u32],
    training: &Rows,
    owners: &[u32],
) -> Result<Vec<Closeness>> {
    let dim = training.dim();
    Error::check_shape("a row", &[dim], &[rows.dim()])?;
    Error::check_shape("the owners", &[training.count()], &[owners.len()])?;
    Ok(map_rows(rows.values(), training.values(), dim, |row, distances| {
        // The nearest row, and the distance of the nearest one of another entity.
        let mut nearest = 0;
        let mut first = f32::INFINITY;
        let mut second = f32::INFINITY;
        for (index, (&distance, owner)) in distances.iter().zip(owners).enumerate() {
            if distance >= second || own.get(row) == Some(owner) {
                continue;
            }
            if *owner != owners[nearest] {
                second = first.max(distance);
            }
            if distance < first {
                nearest = index;
                first = distance;
            }
        }
        if second < ROUNDING || first >= NEAR * NEAR * second {
            Closeness::New
        } else if rows.values()[row * dim..][..dim] == training.values()[nearest * dim..][..dim] {
            Closeness::Copy
        } else {
            Closeness::NearCopy
        }
    }))
}
