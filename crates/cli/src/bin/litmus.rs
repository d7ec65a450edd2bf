//! The `litmus` command.

fn main() -> std::process::ExitCode {
    litmuskit::shell::main(litmuskit::commands::litmus::run)
}
