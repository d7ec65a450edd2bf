//! Loops that read a place twice and go on if it has not changed, against the plain reference on the
//! attempt that succeeds. The other thread often puts an old value back, and does so late.

use super::renewals::Comparison;
use crate::random::{pick, programs_to_try};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

const PARAMETERS: &str = "atomic_int *x, atomic_int *y, atomic_int *z";

fn test(retrying: &str, other: &str, filter: &str) -> String {
    format!(
        "C confirming {{}}
        P0({PARAMETERS}) {{ int old = 0; int seen = 0; int cut = 0; {retrying} done: atomic_store(z, 1); }}
        P1({PARAMETERS}) {{ {other} }}
        locations [0:old; 1:late; x;] {filter} exists (0:seen=0)"
    )
}

#[test]
fn a_value_that_comes_back_is_confirmed() {
    let comparison = Comparison::under("rc11");
    for seed in 0..programs_to_try(40) {
        let rng = &mut Pcg32::seed_from_u64(seed);
        let confirmation = pick(
            rng,
            &[
                "old == atomic_load(x)",
                "atomic_compare_exchange_strong(x, &old, 3)",
            ],
        );
        let round = format!(
            "seen = 0; old = atomic_load(x); if (old == 2) goto done; seen = atomic_load(y); if ({confirmation}) goto done;"
        );
        // These stores wait for a load, so the search has not made them when it comes to the loop.
        let mut other = String::from("int late = atomic_load(z); if (!late) { atomic_store(y, 1);");
        for _ in 0..rng.random_range(1..=2) {
            other += &format!(" atomic_store(x, {});", rng.random_range(0..=2));
        }
        other += " }";
        let with_loop = test(&format!("for (;;) {{ {round} }}"), &other, "");
        let written_out = test(&format!("{round} cut = 1;"), &other, "filter (0:cut=0)");
        let loses_executions = comparison.compare(&with_loop, &written_out);
        assert!(!loses_executions, "{with_loop}");
    }
}
