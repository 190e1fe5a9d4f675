//! Solvers against reference values, their orders and their promises.

mod adaptive;
mod fixed;
mod flows;
mod likelihood;
mod manifolds;
mod tokens;
