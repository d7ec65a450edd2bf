//! What the idioms write is a test like any other.

use litmuskit_arch::idioms::{Code, Idioms, Written, rewrite};
use litmuskit_arch::ir::Reg;
use litmuskit_arch::vocabulary::{AccessForm, Ordering};
use litmuskit_arch::{Instruction, Lower, Test, parse_test};
use litmuskit_format::{LineItem, Source};

const UNSCALED_LOAD: &str = "AArch64 t\n{ 0:X1=x; }\nP0;\nLDUR W0,[X1];\nexists (0:X0=1)\n";

fn parse(text: &str) -> Test {
    parse_test(&Source::new("test", text)).unwrap()
}

/// A test with each of its instructions replaced by what `write` makes of it.
fn rewritten(text: &str, write: impl Fn(&dyn Idioms, &mut Code, &Instruction) -> Written) -> Test {
    let test = parse(text);
    let program = test.lower().unwrap();
    let idioms = test.arch.idioms().unwrap();
    let result = rewrite(&test, &program, idioms, |code, _, _, line| {
        match &line.item {
            LineItem::Instruction(instruction) => write(idioms, code, instruction),
            LineItem::Label(_) => unreachable!("these tests have no labels"),
        }
    });
    result.unwrap()
}

#[test]
fn ldur_with_an_index_is_written_as_ldr() {
    let test = rewritten(UNSCALED_LOAD, |idioms, code, load| {
        let dependent = idioms.offset(code, load, Reg(2))?;
        code.push(dependent);
        Ok(())
    });
    let text = test.to_string();
    assert!(text.contains("LDR W0,[X1,W2,SXTW]"), "{text}");
    assert_eq!(test.hash(), parse(&text).hash());
}

#[test]
fn ldur_that_is_made_to_acquire_has_the_hash_of_its_text() {
    let test = rewritten(UNSCALED_LOAD, |idioms, code, load| {
        idioms.perform(code, load, AccessForm::Single(Ordering::Acquire))
    });
    let text = test.to_string();
    assert!(text.contains("LDAR W0,[X1]"), "{text}");
    assert_eq!(test.hash(), parse(&text).hash());
}
