//! The cat language: other ways of writing a model must give the same results.

use super::power::power_program;
use super::{SB, model, record, refusal, summary, try_model};
use crate::tools::folder;
use litmuskit::models::{ModelOptions, Models};
use rand::SeedableRng;
use rand_pcg::Pcg32;

/// The start of a model, which defines `com` and makes atomic operations atomic.
const COM: &str = "include \"cos.cat\" let com = rf | co | fr empty rmw & (fre; coe)";

#[test]
fn every_way_of_writing_sc_is_sc() {
    let with_com = [
        "let rec reach = po | com | reach; reach irreflexive reach",
        "let rec odd = po | com | even; (po | com)
         and even = odd; (po | com)
         irreflexive odd | even",
        "let close r = let rec t = r | t; t in t
         let twice f x = f (f x)
         empty twice close (po | com) & id",
        "let both (a, b) = a | b
         procedure no-cycle(r) = acyclic r end
         call no-cycle(both(po, com)) as sc",
        "let join = fun a -> fun b -> a | b acyclic join po (try nothing with com)",
        "let rec union S = match S with || {} -> 0 || r ++ rest -> r | union rest end
         acyclic union {po, rf, co, fr}",
        "forall e in R | W do empty [{e}]; (po | com)^+; [{e}] end",
        "forall r in {po | com, 0} do acyclic r end",
        "enum Part = 'own || 'shared
         let of t = match t with || 'own -> po || _ -> com end
         acyclic of 'own | of 'shared",
        "if \"unset\" empty po
         else acyclic po | (if variant \"unset\" || not \"other\" then com else 0) end",
        "acyclic if (po | com)+ & id = 0 then 0 else id",
        "~empty id \\ ((_ * domain((po | com)+ & id)); (_ * _))",
        "let rec live = domain((po | com)+ & id) | domain(po; [live]) empty live",
        "empty ~(~((po | com)+) | ~id)",
    ];
    let others = [
        "with co from cross(map (fun S -> linearisations(S, co0)) (partition W))
         include \"com.cat\"
         empty rmw & (fre; coe) acyclic po | rf | co | fr",
        "let rec pick S = match S with || {} -> {} || r ++ rest -> r ++ pick rest end
         with co from pick (generate_orders(W, co0)) include \"com.cat\"
         empty rmw & (fre; coe) acyclic po | rf | ca",
        "with co from generate_orders(W, co0 | (rf; po-loc) & W * W) include \"com.cat\"
         empty rmw & (fre; coe) acyclic po | rf | ca",
    ];
    let sc = Models::named("sc").unwrap();
    let mut rng = Pcg32::seed_from_u64(5);
    let mut tests = Vec::from_iter((0..12).map(|_| power_program(&mut rng, 2, 2)));
    tests.push(SB.to_string());
    let mut texts = Vec::from(with_com.map(|text| format!("{COM} {text}")));
    texts.extend(others.map(String::from));
    for text in texts {
        let written = model(&text);
        for test in &tests {
            let sc_rows = record(&sc, test).rows;
            assert_eq!(record(&written, test).rows, sc_rows, "{text}\n{test}");
        }
    }
}

#[test]
fn with_multiplies_executions() {
    for (text, executions) in [
        ("with r from {po, 0, po & po, loc}", 12),
        ("with e from R", 8),
        ("with order from linearisations(M \\ IW, po)", 24),
        ("enum T = 'a || 'b || 'c with t from T", 12),
        ("with r from {}", 0),
    ] {
        let record = record(&model(text), SB);
        assert_eq!(record.satisfying + record.others, executions, "{text}");
    }
}

#[test]
fn nothing_is_assumed_that_a_model_does_not_state() {
    let text = "X86 future {} P0; MOV EAX,[x]; MOV [x],$1; exists (0:EAX=1)";
    assert_eq!(
        summary(&record(&model("include \"cos.cat\""), text)),
        "Sometimes 2"
    );
}

#[test]
fn flags_are_raised_only_by_allowed_executions() {
    let flags = "flag ~acyclic po | com as weak
        flag ~empty different-values(rf) as never
        undefined_unless empty rfe & (W \\ IW) * R";
    let weak = record(&model(&format!("{COM} {flags}")), SB);
    assert_eq!(weak.flags.join(" "), "*undef* weak");
    assert_eq!(weak.verdict(), "Undef");
    assert_eq!(
        record(&model(&format!("{COM} {flags} acyclic po | com")), SB).flags,
        ["*undef*"]
    );
}

#[test]
fn dependencies_can_be_worked_out_from_register_events() {
    let text = "let flow = (rf-reg | iico_data; [Wreg])+
        let found = [R]; flow; [ADDR]; iico_data; [M]
        flag ~empty found \\ addr | addr \\ found as differs
        flag ~empty found as some";
    let written = model(text);
    let mut rng = Pcg32::seed_from_u64(6);
    let mut flags = Vec::new();
    for _ in 0..40 {
        let test = power_program(&mut rng, 1, 5);
        flags.extend(record(&written, &test).flags);
    }
    assert!(flags.len() > 5);
    assert!(flags.iter().all(|flag| flag == "some"));
}

#[test]
fn faults_are_placed_before_any_test_runs() {
    for (text, wanted) in [
        (
            "\"t\"\nacyclic R",
            "model.cat:2: expected a relation, but this is a set of events",
        ),
        (
            "let a = po |\n R",
            "model.cat:2: expected a relation, but this is a set of events",
        ),
        (
            "let a = po * R",
            "expected a set of events, but this is a relation",
        ),
        (
            "let a = po rf",
            "expected a function, but this is a relation",
        ),
        ("let f(a, b) = a let c = f(po)", "expected a tuple of 2"),
        ("let a = 'tag", "unknown tag `tag`"),
        ("acyclic (po", "expected `)`, found nothing"),
        ("acyclic po (* never closed", "an unclosed comment"),
        ("include \"absent.cat\"", "cannot include \"absent.cat\""),
        (
            "empty match R with || {} -> absent || e ++ rest -> 0 end",
            "unbound name `absent`",
        ),
        (
            &format!("acyclic {}po", "(".repeat(5000)),
            "levels of nesting",
        ),
    ] {
        let problem = try_model(text).unwrap_err().to_string();
        assert!(problem.contains(wanted), "{text}: {problem}");
    }
    assert!(refusal(&model("let rec flip = po \\ flip acyclic flip"), SB).contains("no fixpoint"));
}

#[test]
fn includes_are_found_beside_their_file_then_in_folders_then_built_in() {
    let includes = "include \"a.cat\" include \"b.cat\" include \"cos.cat\" include \"model.cat\"";
    let root = folder(&[
        ("own/model.cat", includes),
        ("own/a.cat", "flag empty 0 as beside"),
        ("other/a.cat", "flag empty 0 as shadowed"),
        ("other/b.cat", "if \"chosen\" flag empty 0 as folder end"),
    ]);
    let options = ModelOptions {
        model: Some(root.path().join("own/model.cat")),
        include: vec![root.path().join("other")],
        variant: vec!["chosen".into()],
        ..ModelOptions::default()
    };
    let models = Models::new(&options).unwrap();
    assert_eq!(record(&models, SB).flags, ["beside", "folder"]);
}
