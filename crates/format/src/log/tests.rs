//! Reading, adding and comparing logs.

use super::*;
use crate::{Source, SyntaxError};

const HARDWARE: &str = "Test SB Allowed
Histogram (2 states)
3     *>0:EAX=0; x=a+8;
7     :>0:EAX=1; x=a+8;
Ok

Witnesses
Positive: 3, Negative: 7
Condition exists (0:EAX=0) is validated
Hash=ab12
Folded=3 threads on 2 CPUs
Seed=1
Observation SB Sometimes 3 7
Time SB 0.25

";

/// The same test as an old litmus printed it, with its places in another order and no marks.
const OLD: &str = "Test SB Allow
Histogram (2 states)
10:> [x]=a+8; 0:EAX=0;
20:> [x]=a+8; 0:EAX=2;
Ok
Witnesses
Positive: 10 Negative: 20
Condition exists (0:EAX=0) is validated
Hash=AB12
Time SB 1.00
GCC=gcc
";

const MODEL: &str = "Test SB Allowed
States 2
0:EAX=1; x=a+8;
0:EAX=2; x=a+8;
No
Witnesses
Positive: 0 Negative: 2
Condition exists (0:EAX=0)
Observation SB Never 0 2
Hash=ab12

";

fn entries(text: &str) -> Vec<Result<Record, SyntaxError>> {
    read(&Source::new("log", text)).collect()
}

/// The record of a log that has one entry.
fn only(text: &str) -> Record {
    let [entry] = entries(text).try_into().unwrap();
    entry.unwrap()
}

#[test]
fn what_is_printed_reads_back() {
    let nothing_observed =
        MODEL.replace("States 2\n0:EAX=1; x=a+8;\n0:EAX=2; x=a+8;", "States 1\n");
    let negated = HARDWARE
        .replace("Allowed", "Forbidden")
        .replace("Ok", "No")
        .replace("3, Negative: 7", "7, Negative: 3");
    let negated = negated
        .replace("exists", "~exists")
        .replace("is validated", "is NOT validated");
    for text in [HARDWARE, MODEL, &nothing_observed, &negated] {
        assert_eq!(only(text).to_string(), text);
    }
}

#[test]
fn noise_and_saving_habits_change_nothing() {
    let noisy = format!("\u{feff}$ ./run.sh\nTest of patience\n{HARDWARE}real 0m1s\nA=b\n$ ");
    for text in [
        noisy.replace('\n', "\r\n"),
        noisy.replace('\n', "\n\n  "),
        HARDWARE.trim_end().replace("; ", ";\t"),
    ] {
        assert_eq!(only(&text), only(HARDWARE));
    }
}

#[test]
fn a_damaged_entry_is_an_error_and_costs_no_other() {
    let cuts =
        ["7     :>", "Ok", "Condition"].map(|at| HARDWARE[..HARDWARE.find(at).unwrap()].to_owned());
    let edits = [
        ("7     :>0:EAX=1; x=a+8;\n", ""),
        ("7     :", "8     :"),
        ("0:EAX=1;", "0:EBX=1;"),
        ("=1;", "=;"),
    ];
    let edited = edits.map(|(from, to)| HARDWARE.replace(from, to));
    for damaged in cuts.into_iter().chain(edited) {
        let results = entries(&format!("{damaged}{MODEL}"));
        assert!(matches!(results[..], [Err(_), Ok(_)]), "{damaged}");
    }
}

#[test]
fn sums_keep_what_qualifies_any_part() {
    let mut sum = Sum::default();
    sum.add(only(HARDWARE)).unwrap();
    sum.add(only(OLD)).unwrap();
    let total = sum.get("SB").unwrap().clone();
    let counts = Vec::from_iter(total.rows.iter().map(|row| row.count));
    assert_eq!(counts, [13, 7, 20]);
    assert_eq!(total.satisfying, 13);
    assert_eq!(total.others, 27);
    assert_eq!(total.seconds, Some(1.25));
    assert_eq!(
        total.info,
        [
            ("FoldedOutcomes".into(), "10".into()),
            ("Folded".into(), "3 threads on 2 CPUs".into())
        ]
    );

    let other_hash = sum.add(only(&OLD.replace("AB12", "cd34")));
    assert!(matches!(
        other_hash,
        Err(SumError::Differs(_, Mismatch::Hash(..)))
    ));
    let other_places = sum.add(only(&OLD.replace("[x]", "y")));
    assert!(matches!(
        other_places,
        Err(SumError::Differs(_, Mismatch::Places))
    ));
    let not_a_run = sum.add(only(MODEL));
    assert!(matches!(not_a_run, Err(SumError::NotHardware(_))));
    assert_eq!(sum.records(), [total]);
}

#[test]
fn only_a_whole_model_can_forbid() {
    let hardware = only(HARDWARE);
    let compare_with = |model: &str| Comparison::new(&hardware, &only(model));

    let whole = compare_with(MODEL).unwrap();
    assert!(whole.is_violation());
    assert_eq!(whole.unlisted.len(), 1);
    assert_eq!(whole.seen, 1);

    let cut = compare_with(&MODEL.replace("No\n", "Loop No\n")).unwrap();
    assert!(!cut.is_violation());
    assert_eq!(cut.unlisted.len(), 1);
    assert_eq!(cut.seen, 1);

    let unresolved = compare_with(&MODEL.replace("EAX=2", "EAX=S4")).unwrap();
    assert!(!unresolved.is_violation());
    assert_eq!(unresolved.unlisted.len(), 0);
    assert_eq!(unresolved.seen, 2);

    let other_hash = compare_with(&MODEL.replace("ab12", "ef56"));
    assert!(other_hash.is_err());
}

#[test]
fn a_model_keeps_the_keys_after_its_time_and_hash() {
    let quick = MODEL.replace("Hash=ab12\n", "Time SB 0.01\nHash=ab12\nSpeedcheck=true\n");
    let record = only(&format!("{quick}Explanation SB\nx=1\n"));
    assert_eq!(record.to_string(), quick);
    assert_eq!(record.gap(), Some(Gap::Speedcheck));
    let hardware = only(HARDWARE);
    let comparison = Comparison::new(&hardware, &record).unwrap();
    assert!(!comparison.is_violation());
}

#[test]
fn a_sum_is_held_back_only_as_much_as_its_best_run() {
    let one_cpu = HARDWARE.replace("on 2 CPUs", "on 1 CPU, where no weak outcome can appear");
    let handicaps = |runs: &[&str]| {
        let mut sum = Sum::default();
        for run in runs {
            sum.add(only(run)).unwrap();
        }
        only(&sum.records()[0].to_string()).handicaps()
    };
    assert_eq!(handicaps(&[&one_cpu, &one_cpu]), [Handicap::OneCpu]);
    assert_eq!(handicaps(&[&one_cpu, HARDWARE]), [Handicap::Folded]);
    assert_eq!(handicaps(&[&one_cpu, OLD, &one_cpu]), []);
    assert_eq!(
        handicaps(&[&HARDWARE.replace("2 CPUs", "11 CPUs")]),
        [Handicap::Folded]
    );
}

/// Every way of deleting, or of replacing by something awkward, each short stretch of a log.
#[test]
fn damage_never_panics() {
    let awkward = [
        "",
        "\n",
        "é",
        "-",
        "9223372036854775807",
        "99999999999999999999999999999999999999999",
        "{",
        "(*",
        "Test a Allow\n",
    ];
    let model = only(MODEL);
    let mut readable = 0;
    for text in [HARDWARE, OLD, MODEL] {
        for (start, length, patch) in itertools::iproduct!(0..text.len(), [0, 1, 7], awkward) {
            let end = text.len().min(start + length);
            let damaged = [&text[..start], patch, &text[end..]].concat();
            for record in entries(&damaged).into_iter().flatten() {
                // Any result will do, as long as there is one.
                let mut sum = Sum::default();
                for part in [only(HARDWARE), record.clone(), record.clone()] {
                    let _ = sum.add(part);
                }
                let _ = Comparison::new(&record, &model);
                let _ = Comparison::new(&model, &record);
                let _ = record.to_string();
                readable += 1;
            }
        }
    }
    assert!(readable > 1000);
}

#[test]
fn hangs_follow_the_hash_and_are_read_back() {
    let mut record = read(&Source::new("log", MODEL)).next().unwrap().unwrap();
    let site = |thread, line| HangSite {
        thread: crate::ThreadId(thread),
        line,
    };
    record.hangs = vec![site(0, 9), site(1, 26)];
    record.hash = Some("ab12".into());
    for seconds in [None, Some(1.0)] {
        record.seconds = seconds;
        let text = record.to_string();
        assert!(
            text.contains("\nHash=ab12\nHang=P0:9\nHang=P1:26\n"),
            "{text}"
        );
        let source = Source::new("log", text);
        assert_eq!(read(&source).collect::<Vec<_>>(), [Ok(record.clone())]);
    }
}

#[test]
fn a_partial_record_is_no_entry_and_adds_nothing_to_the_one_before_it() {
    let whole = read(&Source::new("log", MODEL)).next().unwrap().unwrap();
    let partial = Record {
        is_partial: true,
        flags: vec!["data-race".into()],
        hangs: vec![HangSite::parse("P1:26").unwrap()],
        ..whole.clone()
    };
    assert_eq!(partial.gap(), Some(Gap::TimeLimit));
    let source = Source::new("log", format!("{partial}{whole}{partial}"));
    assert_eq!(read(&source).collect::<Vec<_>>(), [Ok(whole)]);
}
