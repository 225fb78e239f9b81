pub fn render(_: &super::Report) -> anyhow::Result<String> {
    Ok(String::new())
}
