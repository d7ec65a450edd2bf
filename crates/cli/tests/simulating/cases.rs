//! Small inputs, each of which stands for a kind of fault that users of other tools have met.

use super::{OWN, SB, configured, model, record, refusal, summary};
use litmuskit::models::{ModelOptions, Models};
use std::path::{Path, PathBuf};

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("crates/cli/tests/cases")
        .join(name)
}

pub fn case(name: &str) -> String {
    std::fs::read_to_string(path(&format!("{name}.litmus"))).unwrap()
}

#[test]
fn each_case_has_its_result() {
    for (name, wanted) in [
        ("subregister", "Always 1"),
        ("xadd", "Always 2"),
        ("cmpxchg", "Never 2"),
        ("unlocked-inc", "Always 2"),
        ("xchg-coherence", "Always 2"),
        ("implies", "Always 1"),
        ("pointer-offset", "Never 1"),
        ("pointer-then-integer", "Always 1"),
        ("spin", "Always 1"),
        ("failed-round", "Sometimes 2"),
        ("sta-fno", "Never 3"),
        ("counted-loop", "Always 1"),
        ("mixed-size", "Always 1"),
        ("sign-extension", "Always 1"),
        ("aqrl", "Always 1"),
        ("repeated-compare", "Sometimes 4"),
    ] {
        assert_eq!(summary(&record(&OWN, &case(name))), wanted, "{name}");
    }
    let printed = record(&OWN, &case("pointer-offset")).to_string();
    assert!(printed.contains("\n0:r2=a+8;\n"), "{printed}");
    let other_operand_order = case("cmpxchg").replace("%ebx,(c)", "(c),%ebx");
    assert_eq!(summary(&record(&OWN, &other_operand_order)), "Never 2");
}

#[test]
fn the_worked_example_has_ten_sc_states_and_twelve_under_tso() {
    let text = include_str!("../../../../litmus-tests/X006.litmus");
    assert_eq!(
        summary(&record(&Models::named("sc").unwrap(), text)),
        "Never 10"
    );
    assert_eq!(summary(&record(&OWN, text)), "Sometimes 12");
}

#[test]
fn a_wild_pointer_is_an_error_only_if_the_model_allows_it() {
    let problem = refusal(&OWN, &case("wild-pointer"));
    assert_eq!(
        problem,
        "test:5: P0 accesses address 8, which is outside every location"
    );
    let publish = |fence: &str| {
        format!(
            "PPC publish {{ 0:r1=a; 0:r2=p; 0:r4=f; 1:r2=p; 1:r4=f; }}
             P0           | P1           ;
             stw r1,0(r2) | lwz r3,0(r4) ;
             {fence}      | cmpwi r3,0   ;
             li r3,1      | beq L        ;
             stw r3,0(r4) | isync        ;
                          | lwz r5,0(r2) ;
                          | lwz r6,0(r5) ;
                          | L:           ;
             exists (1:r3=1)"
        )
    };
    assert_eq!(summary(&record(&OWN, &publish("lwsync"))), "Sometimes 2");
    assert!(refusal(&OWN, &publish("nop")).contains("P1 accesses address 0"));
}

#[test]
fn the_operators_of_cat_bind_in_their_order_and_unbound_names_are_placed() {
    let precedence = Models::named(path("precedence.cat")).unwrap();
    assert_eq!(summary(&record(&precedence, SB)), "Never 0");
    let problem = Models::named(path("unbound.cat")).unwrap_err().to_string();
    let wanted = "unbound.cat:2: unbound name `nosuchrel`";
    assert!(problem.ends_with(wanted), "{problem}");
}

#[test]
fn macros_and_a_bell_file_give_c_tests_their_events() {
    let models = configured("marked.cfg");
    assert_eq!(summary(&record(&models, &case("failed-cas"))), "Always 1");
    assert_eq!(summary(&record(&models, &case("lock-sb"))), "Never 3");
    let unknown = refusal(&models, &case("failed-cas").replace("= xchg", "= swap"));
    assert_eq!(unknown, "test:3: Unknown macro swap");
    let without_bell = Models::new(&ModelOptions {
        macros: Some(path("marked.def")),
        ..ModelOptions::default()
    });
    assert!(refusal(&without_bell.unwrap(), &case("lock-sb")).contains("does not declare"));
}

#[test]
fn a_loop_that_keeps_changing_memory_is_cut_and_says_so() {
    let text = "X86 retry {}
        P0          | P1         ;
        L: INC [n]  | MOV [f],$1 ;
        CMP [f],$0  |            ;
        JE L        |            ;
        exists (n=9)";
    let record = record(&OWN, text);
    assert_eq!(summary(&record), "Loop Never 3");
    assert_eq!(record.verdict(), "Loop No");
}

#[test]
fn a_value_that_justifies_itself_equals_no_constant() {
    let text = SB
        .replace("MOV [x],$1  | MOV [y],$1 ", "MOV EAX,[x] | MOV EAX,[y]")
        .replace("MOV EAX,[y] | MOV EAX,[x]", "MOV [y],EAX | MOV [x],EAX");
    let printed = record(&model("\"anything\""), &text).to_string();
    assert!(
        printed.contains("States 2\n0:EAX=S1; 1:EAX=S1;\n0:EAX=0; 1:EAX=0;\n"),
        "{printed}"
    );
}

#[test]
fn overlapping_accesses_are_never_torn() {
    let text = "X86_64 torn { uint16_t x; }
        P0                | P1            | P2             ;
        movw $0x0101,(x)  | movw (x),%ax  | movb $2,(x+1)  ;
        exists (1:rax=0x0001 \\/ 1:rax=0x0100)";
    assert_eq!(summary(&record(&OWN, text)), "Never 4");
    assert_eq!(
        summary(&record(&Models::named("sc").unwrap(), text)),
        "Never 4"
    );
}

#[test]
fn a_thread_that_stops_early_is_seen_though_another_waits_for_it() {
    let models = configured("marked.cfg");
    let test = |body: &str| {
        format!(
            "C wait {{}}
             P0(int *l, int *x, int **p) {{ spin_lock(l); {body} spin_unlock(l); }}
             P1(int *l, int *x, int **p) {{
                 spin_lock(l); int r = *x; *x = 9; *p = x; spin_unlock(l);
             }}
             exists (1:r=1)"
        )
    };
    assert_eq!(
        summary(&record(&models, &test("while (*x == 0) *x = 1;"))),
        "Sometimes 2"
    );
    let filtered = "C t {}
        P0(int *x, int *y) { while (*x == 0) *x = 1; *y = 1; }
        P1(int *y) { int r = *y; }
        filter (1:r=1)";
    assert_eq!(summary(&record(&models, filtered)), "Always 1");
    assert!(refusal(&models, &test("int r = **p;")).contains("P0 accesses address 0"));
}

#[test]
fn dependencies_survive_idle_rounds_and_gotos_as_they_should() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("m.cat"),
        "include \"cos-opt.cat\" acyclic data | ctrl | fencerel(Mb) | rfe",
    )
    .unwrap();
    let options = ModelOptions {
        conf: vec![path("marked.cfg")],
        model: Some(folder.path().join("m.cat")),
        ..ModelOptions::default()
    };
    for (body, wanted) in [
        ("*y = r;", false),
        ("int v = r; while (*f == 0) v = 1; *y = v;", true),
        ("while (r == 0) r = *x; *y = r;", false),
        ("if (!r) goto out; *y = 1; out: ;", false),
        ("if (!r) goto out; out: *y = 1;", true),
    ] {
        let text = format!(
            "C LB {{}}
             P0(int *x, int *y, int *f) {{ int r = *x; {body} }}
             P1(int *x, int *y) {{ int r = *y; __fence{{mb}}; *x = 1; }}
             P2(int *f) {{ *f = 1; }}
             exists (0:r=1 /\\ 1:r=1)"
        );
        let record = record(&Models::new(&options).unwrap(), &text);
        assert_eq!(record.holds(), wanted, "{body}");
        assert!(!record.cut, "{body}");
    }
}
