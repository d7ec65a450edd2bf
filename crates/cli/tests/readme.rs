//! The transcripts in the README, and in two pages of the manual, are what the commands print.

#[test]
fn the_transcripts_of_the_readme_are_true() {
    let pages = trycmd::TestCases::new();
    pages
        .case("README.md")
        .case("docs/synthesis.md")
        .case("docs/translations.md");
}
