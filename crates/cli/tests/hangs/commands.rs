//! What the commands say of hangs, and do about them.

use crate::simulating::{case, case_path};
use crate::tools::{command, files_in, folder_of, read, run};
use serde_json::{Value, json};

/// P0 sleeps unless there is work, and P1 wakes it if it sleeps. Each execution that ends is SC.
const LOST_WAKE_UP: &str = "X86 wake {}
    P0                  | P1                 ;
    MOV [sleeps],$1     | MOV [work],$1      ;
    CMP [work],$0       | CMP [sleeps],$0    ;
    JNE Awake           | JE Done            ;
    L: CMP [woken],$0   | MOV [woken],$1     ;
    JE L                | Done:              ;
    Awake:              |                    ;
    forall (work=1)";

#[test]
fn a_hang_is_logged_after_the_hash_and_warned_of() {
    let root = folder_of(&[("t.litmus", LOST_WAKE_UP)]);
    for options in ["", " -speedcheck true"] {
        let output = command(&root, &format!("memevents t.litmus{options}"));
        output.assert_status(0);
        let mut from_hash = output
            .stdout
            .lines()
            .skip_while(|line| !line.starts_with("Hash="));
        assert_eq!(from_hash.nth(1), Some("Hang=P0:7"), "{output}");
        output.assert_stderr_has("P0 can wait here for ever");
        output.assert_stderr_has("t.litmus:7");
    }
    let output = command(&root, "memevents -model sc t.litmus");
    assert!(
        !output.stdout.contains("Hang") && output.stderr.is_empty(),
        "{output}"
    );
}

#[test]
fn a_hang_is_explained_and_drawn() {
    let root = folder_of(&[("t.litmus", LOST_WAKE_UP)]);
    let output = command(&root, "memevents -explain -show prop -o pictures t.litmus");
    output.assert_status(0);
    output.assert_stdout_has("P0 can wait for ever at line 7: JE L\n");
    output.assert_stdout_has("Each round has R woken=0, the initial value.\n");
    output.assert_stdout_has("It is not sequentially consistent");
    assert!(files_in(&root, "pictures").contains(&"wake.hang.svg".into()));
    assert!(read(&root, "pictures/wake.hang.svg").contains("P0 waits at line 7"));
}

#[test]
fn json_has_the_places_and_the_write_that_a_waiter_reads() {
    let root = folder_of(&[("t.litmus", &case("mcs2-hang"))]);
    let output = command(&root, "memevents -json -explain t.litmus");
    let json: Value = serde_json::from_str(&output.stdout).unwrap();
    let places = json!([{"thread": 0, "line": 9}, {"thread": 1, "line": 26}]);
    assert_eq!(json["hangs"], places);
    let waiter = &json["explanation"]["hangs"][1]["waiting"][0];
    let code = "while (atomic_load_explicit(&locked[2],memory_order_acquire)) ;";
    assert_eq!(waiter["code"], code);
    let reads = &waiter["reads"];
    assert_eq!(reads.as_array().unwrap().len(), 1, "{reads}");
    assert_eq!(reads[0]["read"]["line"], 26);
    assert_eq!(reads[0]["source"]["line"], 24);
}

#[test]
fn one_witness_tells_of_both_threads_of_a_deadlock() {
    let arguments = ["-conf", "locks.cfg", "-explain", "abba.litmus"];
    let output = run(&case_path(""), "memevents", &arguments);
    output.assert_stdout_has("P0 can wait for ever for a lock at line 3: spin_lock(b)");
    output.assert_stdout_has("P1 can wait for ever for a lock at line 4: spin_lock(a)");
    assert_eq!(output.stdout.matches("nothing changes any more").count(), 1);
}

#[test]
fn offence_removes_a_hang_that_sc_lacks() {
    let root = folder_of(&[("t.litmus", LOST_WAKE_UP)]);
    for technique in ["fence", "atom", "minimal"] {
        let line = format!("offence -technique {technique} -o {technique} t.litmus");
        command(&root, &line).assert_status(0);
        let output = command(&root, &format!("memevents {technique}/@all"));
        output.assert_stdout_has("Always");
        assert!(!output.stdout.contains("Hang="), "{output}");
    }
    let repaired = read(&root, "minimal/wake-M.litmus");
    assert_eq!(repaired.matches("MFENCE").count(), 2, "{repaired}");
}

#[test]
fn offence_leaves_a_hang_that_sc_has_too() {
    let broken = LOST_WAKE_UP.replace("MOV [woken],$1", "MOV [woken],$0");
    let root = folder_of(&[("t.litmus", &broken)]);
    let output = command(&root, "offence -technique minimal -o out t.litmus");
    output.assert_status(0);
    output.assert_stdout_has("no repair is needed");
}

#[test]
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    ignore = "runs an x86 test"
)]
fn litmus_warns_before_it_runs_a_test_that_can_hang() {
    let root = folder_of(&[("t.litmus", LOST_WAKE_UP)]);
    let output = command(&root, "litmus -time 0.01 -watchdog 0.2 t.litmus");
    output.assert_stderr_has("P0 can wait here for ever");
}
