//! The `offence` command.

fn main() -> std::process::ExitCode {
    litmuskit::shell::main(litmuskit::commands::offence::run)
}
