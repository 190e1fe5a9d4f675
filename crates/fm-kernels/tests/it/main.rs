//! Each fused op against its portable expression, which `f64` tensors always take.

mod blocks;
mod images;
mod lookup;
mod mlp;
mod optimizer;
mod rows;
