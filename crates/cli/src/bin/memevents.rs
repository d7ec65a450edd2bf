//! The `memevents` command.

fn main() -> std::process::ExitCode {
    litmuskit::shell::main(litmuskit::commands::memevents::run)
}
