//! Runs small x86 tests on this machine. What must never appear is checked anywhere; what should
//! appear needs two CPUs.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use litmuskit_arch::{Test, parse_test};
use litmuskit_format::Source;
use litmuskit_format::log::{Handicap, Record};
use litmuskit_runner::settings::{Layers, Origin};
use litmuskit_runner::{Cause, Fault, Host, RunError, Runner, Topology, Ways};

/// Hardware runs want the cores to themselves.
static ALONE: Mutex<()> = Mutex::new(());

const SB: &str = r"X86 SB
{}
P0          | P1          ;
MOV [x],$1  | MOV [y],$1  ;
MOV EAX,[y] | MOV EAX,[x] ;
exists (0:EAX=0 /\ 1:EAX=0)";

fn parse(text: &str) -> Test {
    parse_test(&Source::new("test", text)).unwrap()
}

/// Runs a test with settings such as `s=10 r=1`, until it ends or `stop` says so.
fn run_on(
    host: &Host,
    text: &str,
    settings: &str,
    stop: &(dyn Fn() -> bool + Sync),
) -> Result<Record, RunError> {
    let mut layers = Layers::default();
    layers.assignments(settings, &Origin::CommandLine).unwrap();
    let runner = Runner {
        host,
        settings: layers.settings(),
        stop,
    };
    runner.run(&parse(text), None)
}

/// Runs a test on this machine, while no other is running.
fn run(text: &str, settings: &str) -> Result<Record, RunError> {
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    run_on(&Host::detect(), text, settings, &|| false)
}

fn states(record: &Record) -> Vec<String> {
    record
        .rows
        .iter()
        .map(|row| record.state(row).to_string())
        .collect()
}

/// The states of a test, which must be the same with each of these settings.
fn same_states(text: &str, all_settings: &[String]) -> Vec<String> {
    let first = states(&run(text, &all_settings[0]).unwrap());
    for settings in &all_settings[1..] {
        assert_eq!(states(&run(text, settings).unwrap()), first, "{settings}");
    }
    first
}

/// The states of a test, which must be the same folded or not.
fn certain_states(text: &str) -> Vec<String> {
    let all_settings = ["", "fold=always", "avail=1"].map(|how| format!("s=2k {how}"));
    same_states(text, &all_settings)
}

fn line_of(text: &str, error: &RunError) -> usize {
    Source::new("test", text).line(error.span)
}

#[test]
fn store_buffering_shows_at_once() {
    if Host::detect().topology.cpus().len() < 2 {
        // Left to its defaults on such a machine, a run must not show it, and must say that it
        // could not.
        let record = run(SB, "until_seen=true").unwrap();
        assert_eq!(record.satisfying, 0, "{record}");
        assert_eq!(record.handicaps(), [Handicap::OneCpu], "{record}");
        return;
    }
    let record = run(SB, "time=60 until_seen=true").unwrap();
    assert!(record.satisfying >= 3, "{record}");
    assert!(record.seconds < Some(60.0), "{record}");
    assert!(record.info("Folded").is_none(), "{record}");
}

#[test]
fn one_cpu_shows_exactly_the_interleavings() {
    let record = run(SB, "avail=1 s=100k r=1").unwrap();
    assert_eq!(
        states(&record),
        [
            "0:EAX=0; 1:EAX=1;",
            "0:EAX=1; 1:EAX=0;",
            "0:EAX=1; 1:EAX=1;"
        ]
    );
    let folded = record.info("Folded").unwrap();
    assert!(folded.contains("no weak outcome can appear"), "{folded}");
}

#[test]
fn exactly_the_outcomes_asked_for_are_counted() {
    for (settings, total) in [
        ("s=1 r=1", 1),
        ("s=1001 r=7", 7007),
        ("s=5000 r=1 batch=1024 layout=line", 5000),
    ] {
        let record = run(SB, settings).unwrap();
        assert_eq!(record.satisfying + record.others, total);
    }
}

#[test]
fn fences_hold_under_every_lever() {
    let fenced = SB.replace("MOV EAX,[y]", "MFENCE | MFENCE ;\nMOV EAX,[y]");
    let levers = "layout=packed layout=sparse layout=line layout=together
        prime=reader prime=writer prime=shared prime=flushed
        stall=0 stall=32 batch=1 batch=1024 skew=0 placement=fixed fold=always affinity=none";
    for lever in levers.split_whitespace() {
        let record = run(&fenced, &format!("s=1k {lever}")).unwrap();
        assert_eq!(record.satisfying, 0, "{lever}");
    }
}

#[test]
fn addresses_wide_values_and_arrays_are_read_back() {
    let text = "X86_64 T
        { int64_t t[2]={-1,4294967296}; p=t; int64_t 0:rsp=t; 0:r11=7; }
        P0               ;
        movq (p),%rdi    ;
        addq $8,%rdi     ;
        movq (%rdi),%rsp ;
        movq %rdi,(p)    ;
        locations [0:rdi; 0:rsp; 0:r11; p; t;]";
    assert_eq!(
        certain_states(text),
        ["0:r11=7; 0:rdi=t+8; 0:rsp=4294967296; p=t+8; t={-1,4294967296};"]
    );
}

#[test]
fn folded_threads_keep_their_registers_and_flags() {
    let text = "X86 T
        { a=5; }
        P0          | P1         ;
        MOV EAX,[a] | MOV EAX,$0 ;
        CMP EAX,$5  | CMP EAX,$1 ;
        MOV [b],EAX | MOV [c],$1 ;
        MOV EBX,[b] | MOV [d],$1 ;
        JE L0       | JE L1      ;
        MOV EBX,$9  | MOV EBX,$2 ;
        L0:         | L1:        ;
        locations [0:EBX; 1:EBX;]";
    assert_eq!(certain_states(text), ["0:EBX=5; 1:EBX=2;"]);
}

#[test]
fn spinners_finish_when_folded_before_their_writers() {
    let text = "X86 T
        {}
        P0         | P1         | P2          ;
        L0:        | L1:        | MOV [a],$1  ;
        CMP [b],$0 | CMP [a],$0 | L2:         ;
        JE L0      | JE L1      | CMP [c],$0  ;
        MOV [c],$3 | MOV [b],$2 | JE L2       ;
                   |            | MOV EAX,[b] ;
        locations [2:EAX; c;]";
    assert_eq!(certain_states(text), ["2:EAX=2; c=3;"]);
}

/// More cores than this machine may have: unpinned, several teams of three take turns on those that
/// it does.
#[test]
fn teams_of_three_count_exactly() {
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    let text = "X86 T
        {}
        P0           | P1           | P2           ;
        LOCK INC [n] | LOCK INC [n] | LOCK INC [n] ;
        MOV EAX,$1   | MOV EAX,$2   | MOV EAX,$3   ;
        locations [n; 0:EAX; 1:EAX; 2:EAX;]";
    let host = Host {
        topology: Topology::described("1s7c1t".parse().unwrap()),
        ..Host::detect()
    };
    let settings = "affinity=none batch=1000 s=4321 r=10";
    let record = run_on(&host, text, settings, &|| false).unwrap();
    assert_eq!(states(&record), ["0:EAX=1; 1:EAX=2; 2:EAX=3; n=3;"]);
    assert_eq!(record.satisfying, 43_210);
    let teams = record.info("Cpus").unwrap().split(' ');
    assert_eq!(teams.count(), 2);
    assert_eq!(record.info("Folded"), None);
}

#[test]
fn the_filter_drops_outcomes() {
    let filtered = SB.replace(
        "exists (0:EAX=0 /\\ 1:EAX=0)",
        "filter (1:EAX=0)\nexists (0:EAX=1)",
    );
    let record = run(&filtered, "avail=1 s=1k").unwrap();
    assert_eq!(states(&record), ["0:EAX=1;"]);
}

/// With guard pages of 64 KiB round each instance of each location, 32 copies would need more than 2 GiB.
#[test]
fn fewer_copies_are_started_if_low_memory_runs_out() {
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    let host = Host {
        topology: Topology::described("1s64c1t".parse().unwrap()),
        ways: Ways::LARGE_PAGES,
        quota: None,
        ..Host::detect()
    };
    let copies = |load: &str| {
        let unused: String = (0..20).map(|number| format!("a{number}=0;")).collect();
        let text = format!(
            "X86_64 T
             {{ {unused} int64_t x; 0:rax=x; }}
             P0                  ;
             movq (%rax),%rbx    ;
             cmpq $0,%rbx        ;
             je Over             ;
             movq $1,64(%rax)    ;
             Over:               ;
             {load}              ;
             movq $1,(x)         ;
             exists (0:rbx=0)"
        );
        let record = run_on(&host, &text, "s=100 r=1 affinity=none", &|| false).unwrap();
        assert_eq!(record.satisfying, 100);
        record.info("Cpus").unwrap().split(' ').count()
    };
    assert_eq!(copies("movq (%rax),%rcx"), 32);
    assert!((2..32).contains(&copies("movq (%eax),%rcx")));
}

#[test]
fn wild_pointers_are_placed() {
    for access in ["movq (%rbx),%rcx", "movq 8(%rax),%rcx", "movq $1,-8(%rax)"] {
        let text = format!(
            "X86_64 T
             {{ x=8; 1:rax=x; }}
             P0  | P1               ;
             nop | movq (%rax),%rbx ;
                 | {access}         ;
             exists (1:rcx=0)"
        );
        let error = run(&text, "").unwrap_err();
        assert!(
            matches!(error.error, Cause::Fault(thread, Fault::WildPointer(_)) if thread.0 == 1),
            "{error}"
        );
        assert_eq!(line_of(&text, &error), 5);
    }
}

#[test]
fn hangs_are_placed() {
    let text = "X86 T
        {}
        P0         | P1         ;
        MOV [y],$1 | MOV [y],$2 ;
                   | L:         ;
                   | CMP [x],$0 ;
                   | JE L       ;
        exists (y=1)";
    for how in ["", "avail=1"] {
        let error = run(text, &format!("watchdog=0.1 {how}")).unwrap_err();
        assert!(
            matches!(error.error, Cause::Fault(thread, Fault::Hang(_)) if thread.0 == 1),
            "{error}"
        );
        assert!((5..=7).contains(&line_of(text, &error)));
    }
}

#[test]
fn what_cannot_run_is_refused() {
    let power = "PPC T
        {}
        P0   ;
        sync ;
        exists (x=0)";
    let other = run(power, "").unwrap_err();
    assert!(matches!(other.error, Cause::OtherProcessor("PPC")));
    let unfolded = run(SB, "avail=1 fold=never").unwrap_err();
    assert!(matches!(
        unfolded.error,
        Cause::TooFewCpus {
            threads: 2,
            cpus: 1
        }
    ));
    let absent = run(SB, "procs=60000").unwrap_err();
    assert!(matches!(absent.error, Cause::NoCpus));
}

#[test]
fn concurrent_runs_keep_their_own_settings_and_stop_alone() {
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    let host = Host::detect();
    let stop = AtomicBool::new(false);
    let should_stop = || stop.load(Ordering::Relaxed);
    std::thread::scope(|scope| {
        let long = scope.spawn(|| run_on(&host, SB, "time=600 avail=1 seed=1", &should_stop));
        let short = run_on(&host, SB, "s=123 r=1 avail=1 seed=2", &|| false).unwrap();
        std::thread::sleep(Duration::from_millis(200));
        stop.store(true, Ordering::Relaxed);
        let long = long.join().unwrap().unwrap();
        assert_eq!(short.others, 123);
        assert_eq!(short.info("Seed"), Some("2"));
        assert_eq!(short.info("Interrupted"), None);
        assert_eq!(long.info("Seed"), Some("1"));
        assert_eq!(long.info("Interrupted"), Some("true"));
    });
}

/// The states of one thread, which must be the same under every layout.
fn states_in_any_layout(init: &str, code: &str, shown: &str) -> Vec<String> {
    let rows = code.replace(';', ";\n");
    let text = format!(
        "X86_64 T
         {{ int x; int y; {init} }}
         P0     ;
         {rows} ;
         locations [{shown}]"
    );
    let layouts = ["packed", "sparse", "line", "together"];
    let all_settings = layouts.map(|layout| format!("s=500 r=1 layout={layout}"));
    same_states(&text, &all_settings)
}

#[test]
fn an_address_past_one_location_is_never_that_of_the_next() {
    let init = "0:rsi=x; 0:rdi=y;";
    assert_eq!(
        states_in_any_layout(init, "addq $4,%rsi; cmpq %rsi,%rdi; sete %al", "0:rax"),
        ["0:rax=0;"]
    );
    assert_eq!(
        states_in_any_layout(init, "subq $4,%rdi; cmpq %rsi,%rdi; sete %al", "0:rax"),
        ["0:rax=0;"]
    );
    assert_eq!(
        states_in_any_layout(init, "addq $4,%rsi", "0:rsi"),
        ["0:rsi=x+4;"]
    );
}

#[test]
fn a_number_is_never_taken_for_an_address() {
    // Memory starts at this number, unless a test has it.
    let start = 0x3A70_0000;
    let compare = format!("cmpq ${start},%rsi; sete %al");
    assert_eq!(
        states_in_any_layout("0:rsi=x;", &compare, "0:rax"),
        ["0:rax=0;"]
    );
    let either = format!("movl ${start},%eax; testl %eax,%eax; cmove %rsi,%rax");
    assert_eq!(
        states_in_any_layout("0:rsi=x;", &either, "0:rax"),
        [format!("0:rax={start};")]
    );
}

#[test]
fn what_only_the_layout_would_decide_is_refused() {
    for (code, shown, cause) in [
        ("addq $132480,%rsi", "0:rsi", "bytes outside its location"),
        (
            "addq $132480,%rsi;\ncmpq %rsi,%rdi;\nsete %al",
            "0:rax",
            "bytes outside its location",
        ),
        ("movq %rsi,%rax", "0:al", "only some bits"),
    ] {
        let text = format!(
            "X86_64 T
             {{ 0:rsi=x; 0:rdi=y; }}
             P0     ;
             {code} ;
             locations [{shown}]"
        );
        let error = run(&text, "s=10").unwrap_err().to_string();
        assert!(error.contains(cause), "{code}: {error}");
    }
}
