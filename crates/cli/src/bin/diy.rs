//! The `diy` command.

fn main() -> std::process::ExitCode {
    litmuskit::shell::main(litmuskit::commands::diy::run)
}
