//! The .litmus format: reading, writing, hashing and conditions.

use super::{OWN, SB, load, record, refusal, summary};
use litmuskit::format::{Place, Prop, Term, Value};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

#[test]
fn a_file_as_people_save_it_reads_as_the_clean_one() {
    let clean = record(&OWN, SB);
    for text in [
        SB.replace('\n', "\r\n"),
        format!("\u{feff}{SB}"),
        SB.replace(' ', "\t"),
        SB.replace(' ', "\u{a0}"),
        SB.replace('\n', "\n\n"),
        format!("(* a (* nested *) comment *)\n// another\n{SB}"),
        SB.replace("[x],$1", "[x],$1 (* | ; *)"),
        SB.replace("MOV EAX", "mov eax")
            .replace("X86", "x86")
            .replace("exists", "EXISTS"),
        SB.replace("$1", "$0x1").replace("=0", " = 0x0"),
        SB.trim_end().to_string(),
        SB.replace(
            "exists (0:EAX=0 /\\ 1:EAX=0)",
            "final (P0:EAX=0 /\\ P1:EAX=0);\nwith tso: exists;\n<< show 0 >>",
        ),
    ] {
        assert_eq!(record(&OWN, &text), clean, "{text:?}");
    }
}

#[test]
fn a_hash_is_the_one_in_users_logs() {
    let text = "X86_64 SB
        {
        }
        P0            | P1            ;
        movl $1,(x)   | movl $1,(y)   ;
        movl (y),%eax | movl (x),%eax ;
        exists (0:rax=0 /\\ 1:rax=0)";
    assert_eq!(
        load(text).unwrap().test.hash(),
        "055f9747fd517835a93f2f188e15e163"
    );
}

#[test]
fn every_case_reads_back_as_it_was_written() {
    let files = std::fs::read_dir(super::cases::path(""))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let tests = Vec::from_iter(files.filter(|path| path.extension().unwrap() == "litmus"));
    assert!(tests.len() > 15);
    for path in tests {
        let test = load(&std::fs::read_to_string(path).unwrap()).unwrap().test;
        let again = load(&test.to_string()).unwrap().test;
        assert_eq!(again.to_string(), test.to_string());
        assert_eq!(again.hash(), test.hash());
    }
}

#[test]
fn types_arrays_filters_and_parts_of_registers() {
    let text = "X86_64 all
        { int8_t t[3] = {1,-2,3}; uint64_t big = 0xffffffffffffffff;
          0:rbx=t; 0:ah=7; 0:rdx=0x100000001; }
        P0                  ;
        movsbl 1(%rbx),%ecx ;
        movb %ah,t+2(%rip)  ;
        movl %edx,(n)       ;
        locations [t; big; 0:ah;]
        filter (not n=2)
        forall (0:ecx=-2 /\\ t={1,-2,7} /\\ 0:rdx=0x100000001 /\\ 0:rdx!=1 /\\ (n=0 => false))";
    let printed = record(&OWN, text).to_string();
    assert!(
        printed.contains(
            "0:ah=7; 0:rcx=-2; 0:rdx=4294967297; big=18446744073709551615; n=1; t={1,-2,7};\nOk"
        ),
        "{printed}"
    );
    assert_eq!(
        summary(&record(&OWN, &text.replace("not n=2", "n=2"))),
        "Never 0"
    );
}

#[test]
fn bad_input_is_placed_and_its_cause_named() {
    for (from, to, wanted) in [
        (
            "MOV EAX,[y]",
            "MOVE EAX,[y]",
            "test:5: unknown instruction `MOVE`",
        ),
        (
            "MOV EAX,[y]",
            "MOV EAX,[y",
            "test:5: expected `]`, found nothing",
        ),
        (
            "MOV EAX,[y]",
            "MOV [x],[y]",
            "test:5: only one operand can be in memory",
        ),
        (
            "MOV EAX,[y]",
            "LOCK MOV EAX,[y]",
            "test:5: `lock` goes only before",
        ),
        (
            "MOV EAX,[y]",
            "JMP nowhere",
            "test:5: unknown label `nowhere`",
        ),
        ("| MOV EAX,[x]", "", "test:5: every row must have 2 cells"),
        ("0:EAX", "0:EAZ", "test:6: unknown register `EAZ`"),
        ("1:EAX", "2:EAX", "test:6: unknown thread `P2`"),
        (
            "{ }",
            "{ x=1; x=2; }",
            "test:2: the initial value of `x` is defined twice",
        ),
        ("{ }", "{ real x; }", "test:2: unknown type `real`"),
        (
            "{ }",
            "{ x=99999999999999999999; }",
            "is not a 64-bit number",
        ),
        ("{ }", "{ int x[99999]; }", "out of range"),
        ("X86", "SPARC", "test:1: unknown architecture `SPARC`"),
        (
            "exists (",
            &format!("exists {}", "(".repeat(9999)),
            "levels of nesting",
        ),
        (
            " MOV [x],$1 ",
            &format!("{} MOV [x],$1", "MOV [z],$1 | ;\n".repeat(600)),
            "more than 512 events",
        ),
    ] {
        let problem = refusal(&OWN, &SB.replace(from, to));
        assert!(problem.contains(wanted), "{to}: {problem}");
    }
}

#[test]
fn a_required_condition_holds_in_exactly_the_given_states() {
    let mut rng = Pcg32::seed_from_u64(10);
    let places = ["a", "b", "c", "d"].map(|name| Place::Memory(name.into()));
    // Every state in which each place holds 0, 1 or 2: the digits of a number in base 3.
    let digits = |number: i128| [1, 3, 9, 27].map(|unit| Value::Int(number / unit % 3));
    let all = Vec::from_iter((0..81).map(digits));
    for density in [0.0, 0.05, 0.5, 0.95, 1.0] {
        let mut chosen = Vec::new();
        for state in &all {
            if rng.random_bool(density) {
                chosen.push(state.as_slice());
            }
        }
        let prop = Prop::exactly(&places, &chosen);
        for state in &all {
            let value = |place: &Place| {
                let position = places.iter().position(|own| own == place).unwrap();
                Term::Value(state[position].clone())
            };
            let holds = prop.decide(&mut |atom| Some(value(&atom.place) == atom.equals));
            let is_chosen = chosen.contains(&state.as_slice());
            assert_eq!(holds, Some(is_chosen));
        }
        if density == 1.0 {
            assert!(prop.to_string().len() < 100, "{prop}");
        }
    }
}
