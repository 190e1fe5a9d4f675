//! A program that depends on `fm-core` alone.

use fm_core::{AffinePath, transport};

fn main() -> fm_core::Result<()> {
    assert_eq!(AffinePath::linear().at(0.25).alpha, 0.25);
    assert_eq!(transport::assign(&[0.0, 1.0], &[1.1, 0.1], 1)?.targets, [1, 0]);
    Ok(())
}
