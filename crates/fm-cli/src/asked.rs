//! Which options were typed, so that one which cannot apply is refused.

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use fm_core::Idle;
use fm_model::Result;

/// The long names of the options on the command line.
#[derive(Default)]
pub struct Asked(Vec<String>);

impl Asked {
    /// Those of the innermost subcommand in `matches`, which `command` has made.
    pub fn of(command: &Command, matches: &ArgMatches) -> Self {
        if let Some((name, inner)) = matches.subcommand()
            && let Some(command) = command.find_subcommand(name)
        {
            return Self::of(command, inner);
        }
        let typed = command.get_arguments().filter(|argument| {
            matches.value_source(argument.get_id().as_str()) == Some(ValueSource::CommandLine)
        });
        Self(typed.filter_map(|argument| argument.get_long().map(String::from)).collect())
    }

    /// Fails at the first that is `idle`.
    pub fn refuse(&self, idle: &Idle) -> Result<()> {
        Ok(self.0.iter().try_for_each(|name| idle.refuse(name, format_args!("--{name}")))?)
    }
}
