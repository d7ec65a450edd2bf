//! A campaign's folder of version 1 opens whole and resumes, although some hashes have changed
//! since.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use crate::tools::{command, files_in, folder, parse, read, write};
use std::fs;
use std::path::Path;
use tempfile::TempDir;

const CAMPAIGN: &str = "litmuskit campaign v1.toml";
/// What the stored folder knows Move.litmus by.
const OLD_HASH: &str = "6b9e7aec0b456e4b5840da5ea73f80d9";

/// A copy of tests/stored.
fn stored() -> TempDir {
    let copy = folder(&[]);
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/cli/tests/stored");
    for subfolder in [".", "v1"] {
        for entry in source.join(subfolder).read_dir().unwrap() {
            let entry = entry.unwrap();
            if entry.path().is_file() {
                let name = format!("{subfolder}/{}", entry.file_name().display());
                write(&copy, &name, &fs::read_to_string(entry.path()).unwrap());
            }
        }
    }
    copy
}

fn present_hash(folder: &TempDir, test: &str) -> String {
    parse(&read(folder, test)).hash()
}

#[test]
fn a_finished_campaign_keeps_every_result() {
    let folder = stored();
    let hash = present_hash(&folder, "Move.litmus");
    assert_ne!(hash, OLD_HASH);
    let files = files_in(&folder, "v1");
    let results =
        || ["v1/S.00", "v1/S.01", "v1/S.X", "v1/tables.txt"].map(|name| read(&folder, name));
    let expected = results().map(|text| text.replace(OLD_HASH, &hash));
    let manifest = read(&folder, "v1/campaign.json");
    // The upgrade itself, the upgraded folder, and an upgrade that was killed before it wrote its
    // manifest.
    for was_killed in [false, false, true] {
        if was_killed {
            write(&folder, "v1/campaign.json", &manifest);
        }
        let output = command(&folder, CAMPAIGN);
        output.assert_status(0);
        assert_eq!(output.stderr.matches("already done").count(), 2, "{output}");
        assert_eq!(results(), expected);
    }
    assert_eq!(
        files_in(&folder, "v1").len(),
        files.len() + ["report.html"].len()
    );
}

#[test]
fn new_runs_add_up_with_the_old() {
    let folder = stored();
    fs::remove_file(folder.path().join("v1/S.01")).unwrap();
    let output = command(&folder, CAMPAIGN);
    output.assert_status(0);
    assert_eq!(output.stderr.matches("already done").count(), 1, "{output}");
    assert_eq!(output.stdout.matches("/2000").count(), 2, "{output}");
}

#[test]
fn an_edit_is_not_taken_for_a_change_of_hash() {
    for (test, before, after) in [
        ("Store", "movl $1,(x) ;", "movl $1,(x) ;\n mfence ;"),
        ("Store", "x=1", "x=2"),
        ("Move", "0:rax=2", "0:rax=1"),
        ("Move", "0:rbx=2", "0:rbx=3"),
        ("Move", "exists", "locations [x;]\nexists"),
    ] {
        let folder = stored();
        let file = format!("{test}.litmus");
        write(&folder, &file, &read(&folder, &file).replace(before, after));
        let contents =
            || ["v1/S.00", "v1/S.01", "v1/S.X", "v1/campaign.json"].map(|name| read(&folder, name));
        let untouched = contents();
        let output = command(&folder, CAMPAIGN);
        assert_eq!(output.status, 2, "{after}: {output}");
        assert!(
            output
                .stderr
                .contains(&format!("the test {test} has changed")),
            "{after}: {output}"
        );
        assert_eq!(contents(), untouched);
    }
}

#[test]
fn every_architecture_has_its_old_hashes_replaced() {
    // The hashes are those that release 0.1.0 gives.
    for (arch, init, instruction, old_hash) in [
        (
            "AArch64",
            "",
            "CSETM W0,GE",
            "c79613788bfc843878a0a7810a1efd56",
        ),
        (
            "AArch64",
            "",
            "MOVK X0,#1,LSL #32",
            "8ee124b72341257beee6b46f54b18e0a",
        ),
        (
            "AArch64",
            "",
            "MOVZ W0,#1,LSL #16",
            "31bcd3718366d2a66b382d62f19aa9c1",
        ),
        (
            "AArch64",
            "",
            "MADD W0,W2,W3,WZR",
            "4b8b2e0983bb03024550c4f08ea2a9f9",
        ),
        (
            "AArch64",
            "",
            "SMULL X0,W2,W3",
            "0a5b67cdf8122dc43151ba795568fe0f",
        ),
        (
            "AArch64",
            "",
            "UBFM W0,W2,#1,#3",
            "71ed5dfa1747ae18b0c7960f3a7c10fa",
        ),
        (
            "AArch64",
            "0:X1=x;",
            "LDUR W0,[X1]",
            "655eb53df2636632b2435757847872a7",
        ),
        ("RISCV", "", "fence", "48beff89c1a430769dc02bd182e488d6"),
        (
            "RISCV",
            "",
            "sext.w x5,x7",
            "fe43e669dc669a5092a54f6ec3f912d0",
        ),
        (
            "RISCV",
            "0:x6=x;",
            "lr.w.rl x5,0(x6)",
            "ab2286640730333fd94647204750cff8",
        ),
        (
            "X86_64",
            "",
            "cmpxchgl %ebx,%ecx",
            "a6a7db427c1471d3acf7d5f64fb7e34d",
        ),
    ] {
        let test = format!("{arch} T\n{{x=0; {init}}}\nP0;\n{instruction};\nexists (x=0)\n");
        let manifest = serde_json::json!({
            "version": 1,
            "runs": [{
                "log": "S.00",
                "preset": "host",
                "profile": "default",
                "settings": "",
                "tests": [["T", old_hash]],
            }],
        });
        let log = format!(
            "Test T Allowed\n\
             Histogram (1 states)\n\
             5     *>x=0;\n\
             Ok\n\n\
             Witnesses\n\
             Positive: 5, Negative: 0\n\
             Condition exists (x=0) is validated\n\
             Hash={old_hash}\n\
             Observation T Always 5 0\n\n"
        );
        let folder = folder(&[
            ("T.litmus", &test),
            ("v1.toml", "[[tests]]\npaths = ['T.litmus']"),
            ("v1/campaign.json", &manifest.to_string()),
            ("v1/S.00", &log),
        ]);
        let hash = present_hash(&folder, "T.litmus");
        assert_ne!(hash, old_hash, "{instruction}");
        let output = command(&folder, CAMPAIGN);
        assert_eq!(output.status, 0, "{instruction}: {output}");
        assert_eq!(read(&folder, "v1/S.X"), log.replace(old_hash, &hash));
    }
}
