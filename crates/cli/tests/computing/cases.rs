//! Small programs at the corners of C, whose verdicts are known.

use super::check;

const HEADERS: &str = "#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
";

const PAIR: &str = "struct pair { int a, b; };";
const FALSE_ASSERTION: &str = "makes an assertion that is false";
const UNSET: &str = "uninitialised";

#[track_caller]
fn passes(text: &str) {
    check(&format!("{HEADERS}{text}\n")).assert_status(0);
}

#[track_caller]
fn fails(text: &str, fault: &str) {
    let output = check(&format!("{HEADERS}{text}\n"));
    output.assert_status(1);
    output.assert_stdout_has(fault);
}

#[track_caller]
fn is_refused(text: &str, cause: &str) {
    let output = check(&format!("{HEADERS}{text}\n"));
    output.assert_status(2);
    output.assert_stderr_has(cause);
}

/// A program in which `main` runs a statement while another thread sets the global `x`.
fn while_x_is_set(statement: &str) -> String {
    format!(
        "volatile int x = 1;
        void *set(void *unused) {{ x = 1; return 0; }}
        int main() {{ pthread_t t; pthread_create(&t, 0, set, 0); {statement} }}"
    )
}

#[test]
fn only_a_number_that_is_defined_const_is_a_constant() {
    fails(
        "int g = 1; int main() { const int *p = &g; g = 2; assert(*p == 1); }",
        FALSE_ASSERTION,
    );
    fails(&while_x_is_set("return *(const int *) &x;"), "race");
    passes("const int a[3] = { 1, 2, 3 }; int main() { assert(a[0] == 1); }");
    passes("int main() { const char *s = \"abc\"; assert(s[0] == 'a'); }");
    passes("const int g = 0x101; int main() { assert(*(const char *) &g == 1); }");
    passes("const int n = 2; int a[n]; int main() { assert(sizeof a == 8); }");
}

#[test]
fn a_static_that_is_cast_to_void_is_read() {
    fails(&while_x_is_set("(void) x;"), "race");
    passes("int main() { int unused; (void) unused; }");
}

#[test]
fn a_thread_can_be_given_the_address_of_a_local() {
    let program = |ending: &str| {
        format!(
            "void *add(void *p) {{ ++*(int *) p; return 0; }}
            int main() {{ int a = 0, b = 0, n = 1; pthread_t t; pthread_create(&t, 0, add, &n); {ending} }}"
        )
    };
    passes(&program("pthread_join(t, 0); assert(n == 2);"));
    fails(&program("n = 3; pthread_join(t, 0);"), "race");
}

#[test]
fn a_copy_of_what_has_no_value_has_none() {
    for copy in [
        "struct pair s = *p;",
        "struct pair t, s; t.a = 1; s = t;",
        "struct pair s; memcpy(&s, p, sizeof s);",
        "static struct pair g; g = *p; struct pair s = g;",
    ] {
        let start = format!("{PAIR} int main() {{ struct pair *p = malloc(8); p->a = 1; {copy}");
        passes(&format!("{start} assert(s.a == 1); }}"));
        fails(&format!("{start} assert(s.b == 0); }}"), UNSET);
    }
    let arrays = "int main() { int *from = malloc(4), *to = malloc(4), local[1];";
    passes(&format!("{arrays} to[0] = from[0]; }}"));
    for using in [
        "to[0] = from[0]; return to[0];",
        "local[0] = from[0]; return local[0];",
        "return to[0] = from[0];",
    ] {
        fails(&format!("{arrays} {using} }}"), UNSET);
    }
}

#[test]
fn a_variable_has_no_value_in_its_own_initialiser() {
    fails("int main() { int x = x + 1; }", "no value");
    passes("int main() { void *p = &p; assert(p == &p); }");
}

#[test]
fn a_call_has_no_value_unless_one_is_returned() {
    let function = "int g; int f(int a) { if (a) return 1; }";
    fails(
        &format!("{function} int main() {{ return f(g); }}"),
        "no value",
    );
    passes(&format!(
        "{function} int main() {{ assert(f(1)); f(0); (void) f(0); g || f(0); }}"
    ));
    is_refused(
        "int main() { assert(printf(\"ab\") == 2); }",
        "`printf` returns",
    );
}

#[test]
fn a_local_cannot_be_used_after_a_jump_past_its_declaration() {
    let cause = "`x` after a jump past its declaration";
    is_refused("int main() { goto end; int x = 0; end: return x; }", cause);
    is_refused(
        "int g; int main() { switch (g) { int x = 0; case 0: return x; } }",
        cause,
    );
    passes("int main() { int y = 0; goto end; int x = 0; end: return y; }");
    passes("int main() { int x = 2; again: if (--x) goto again; }");
    passes("int g; int main() { switch (g) { case 0:; int x = 0; g = x; case 1: break; } }");
}

#[test]
fn memset_and_memcpy_take_every_byte() {
    let padded = "struct padded { char a; int b; } s;";
    passes(&format!(
        "int main() {{ {padded} memset(&s, 7, sizeof s); assert(((char *) &s)[1] == 7); }}"
    ));
    passes(&format!(
        "{padded} int main() {{ int from[2] = {{ -1, -1 }}, to[2];
        memcpy(&s, from, 8); memcpy(to, &s, 8); assert(to[0] == -1); }}"
    ));
    passes(
        "char bytes[8] = { 0, 1 }; int main() { int v; memcpy(&v, bytes + 1, 4); assert(v == 1); }",
    );
}

#[test]
fn a_later_initialiser_replaces_all_of_an_earlier_one() {
    passes(&format!(
        "{PAIR} struct pair a[1] = {{ {{ 1, 2 }}, [0] = {{ 3 }} }}; int main() {{ assert(a[0].b == 0); }}"
    ));
}

#[test]
fn a_thread_local_can_be_declared_again_in_a_block() {
    passes("__thread int v = 3; int main() { extern __thread int v; assert(v == 3); }");
}

#[test]
fn each_inclusion_of_assert_looks_at_ndebug() {
    let off = "#define NDEBUG\n#include <assert.h>\n";
    let on = "#undef NDEBUG\n#include <assert.h>\n";
    let main = "int main() { assert(0); }";
    passes(&format!("{off}{main}"));
    fails(&format!("{off}{on}{main}"), FALSE_ASSERTION);
}

#[test]
fn the_preprocessor_takes_the_arms_that_gcc_does() {
    for opening in [
        "#if (1 ? -1 : 0u) > 0",
        "#if 0x80000000 > -1",
        "#if 0xffffffffffffffff > 0 && -1 > 0u",
        "#if ATOMIC_INT_LOCK_FREE == 2",
        "#if 0\n#elifdef __STDC__",
        "#if 0\n#elifndef UNDEFINED",
    ] {
        passes(&format!("{opening}\nint main() {{}}\n#endif"));
    }
    is_refused("#pragma push_macro(\"A\")", "push_macro");
}
