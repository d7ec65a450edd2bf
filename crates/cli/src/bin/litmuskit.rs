//! The `litmuskit` command.

fn main() -> std::process::ExitCode {
    litmuskit::shell::main(litmuskit::commands::litmuskit::run)
}
