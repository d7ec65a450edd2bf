//! Which final states a test is about.

use litmuskit_arch::Test;
use litmuskit_format::Prop;

/// The outcome that a test asks about: its proposition, or under `forall` the proposition's
/// failure. One execution with this outcome settles the test's verdict.
///
/// `prop` is the test's proposition in whichever form is wanted back: `program.condition` to give
/// to the simulator, or `test.condition.prop` to show.
pub fn sought_outcome<Atom: Clone>(test: &Test, prop: &Prop<Atom>) -> Prop<Atom> {
    if test.condition.quantifier.seeks_satisfying() {
        prop.clone()
    } else {
        prop.clone().negated()
    }
}
