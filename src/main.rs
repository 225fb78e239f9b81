fn main() -> std::process::ExitCode {
    cargo_discover::main()
}
