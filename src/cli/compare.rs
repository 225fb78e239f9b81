#[derive(Debug, clap::Args)]
pub struct Compare {}
pub fn run(_: &Compare, _: crate::model::Events) -> anyhow::Result<()> {
    Ok(())
}
