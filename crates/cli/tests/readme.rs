//! The transcripts in the README are what the commands print.

#[test]
fn the_transcripts_of_the_readme_are_true() {
    trycmd::TestCases::new().case("README.md");
}
