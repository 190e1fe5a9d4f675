/// What is wrong with a cell. Its column adds the place and the cell to the message.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub cause: &'static str,
    /// `None` if the cell is probably a slip, or a missing value.
    pub remedy: Option<&'static str>,
}

impl Fault {
    pub const fn new(cause: &'static str) -> Self {
        Self { cause, remedy: None }
    }

    pub const fn remedy(self, remedy: &'static str) -> Self {
        Self { remedy: Some(remedy), ..self }
    }
}
