//! The `fm` command.

fn main() -> std::process::ExitCode {
    fm_cli::main(std::env::args_os()).into()
}
