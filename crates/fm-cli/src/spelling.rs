//! The libraries name settings as Rust does. Here they become options.

use clap::CommandFactory;
use fm_core::Mention;

use crate::Cli;

/// `message` with options and commands in place of the settings and operations that it names.
pub fn with_options(message: impl std::fmt::Display) -> String {
    Mention::respell(&message.to_string(), |Mention { operation, setting, value }| {
        let option = match setting {
            Some(setting) => Some(option(setting, value)?),
            None => None,
        };
        let Some(command) = operation else { return option };
        Cli::command().find_subcommand(command)?;
        Some(format!("`fm {command}{}`", option.map(|text| format!(" {text}")).unwrap_or_default()))
    })
}

fn option(setting: &str, value: Option<&str>) -> Option<String> {
    let long = match (setting, value) {
        ("header", Some("false")) => return Some("--no-header".into()),
        ("count", None) => return Some("-n".into()),
        ("replace", _) => "force".into(),
        ("conditions" | "types" | "gaps" | "rules", _) => setting.trim_end_matches('s').into(),
        _ => setting.replace('_', "-"),
    };
    has_option(&Cli::command(), &long).then(|| match value {
        // A column's name may hold spaces.
        Some(value) if setting == "types" => format!("--{long} '{value}'"),
        Some(value) => format!("--{long} {value}"),
        None => format!("--{long}"),
    })
}

fn has_option(command: &clap::Command, long: &str) -> bool {
    command.get_arguments().any(|argument| argument.get_long() == Some(long))
        || command.get_subcommands().any(|inner| has_option(inner, long))
}
