/// The size of a network.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    /// The number of weights.
    pub parameters: f64,
    /// The multiply-adds for one row.
    pub work: f64,
    /// The values that training keeps for one row.
    pub activations: f64,
}

impl Cost {
    /// That of a perceptron with these widths.
    pub fn of_perceptron(inputs: usize, hidden: &[usize], outputs: usize) -> Self {
        let widths = [&[inputs], hidden, &[outputs]].concat();
        let widths: Vec<f64> = widths.into_iter().map(|width| width as f64).collect();
        let parameters =
            widths.array_windows().map(|[inputs, outputs]| (inputs + 1.0) * outputs).sum();
        Self {
            parameters,
            work: parameters,
            activations: widths.iter().map(|width| width + 16.0).sum(),
        }
    }
}
