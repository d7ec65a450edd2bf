//! Hashes of the spellings that the public suites lack. Each was printed by herd7.

use super::{case, check_refused, one_thread};
use crate::tools::parse;

/// Checks a test's hash, and that printing the test keeps it.
#[track_caller]
fn check_hash(text: &str, wanted: &str) {
    let test = parse(text);
    assert_eq!(test.hash(), wanted, "{text}");
    assert_eq!(parse(&test.to_string()).hash(), wanted, "{test}");
}

#[test]
fn instructions_hash_as_in_herd7() {
    check_hash(&case("rv-bare-fence"), "aa9bc0b78dcbf8fc7bfb4591f327e832");
    for (arch, code, hash) in [
        (
            "AArch64",
            "B E; LDUR W1,[X0]; E:",
            "677e54980d1b350453c676e500b29f98",
        ),
        (
            "AArch64",
            "B E; LDUR X1,[X0,#-4]; E:",
            "a070235098b54289b9037121abd1e9c9",
        ),
        (
            "AArch64",
            "B E; MOVZ W1,#3,LSL #16; E:",
            "ab7aa4b87d9e05cb37d38b14be0ef383",
        ),
        (
            "AArch64",
            "B E; MOVK X1,#3,LSL #0; E:",
            "b21af0f74a4467731fe2a4a28be03a65",
        ),
        (
            "AArch64",
            "B E; MOVN X1,#3,LSL #32; E:",
            "b8f82f5541ce4368b3858316223487ef",
        ),
        (
            "AArch64",
            "B E; MOVZ W1,#3; E:",
            "2e5b1784921548059897fdd81de4d516",
        ),
        (
            "AArch64",
            "B E; UBFM W1,W2,#6,#19; E:",
            "8a060d362455871a992e7fc75d50079e",
        ),
        (
            "AArch64",
            "B E; SBFM W1,W2,#7,#16; E:",
            "17c7a0a6793554f9d4735ad8d532f9a9",
        ),
        (
            "AArch64",
            "B E; SMULL X1,W2,W3; E:",
            "7d4d7aa01ef775edd0f7a5d906a602b2",
        ),
        (
            "AArch64",
            "B E; UMNEGL X1,W2,W3; E:",
            "2ada7ede0223fbb27f6ea2382d75b713",
        ),
        (
            "AArch64",
            "B E; MNEG W1,W2,W3; E:",
            "8b7fe05c98b38a325c6953c82cfdd737",
        ),
        (
            "AArch64",
            "B E; MADD W1,W2,W3,WZR; E:",
            "d2ffffc9799d9f878a2c0aedafbad0d9",
        ),
        (
            "AArch64",
            "B E; CMP X1,W2,SXTW; E:",
            "75c2f89e26110226f7db9231bfb6ab98",
        ),
        (
            "AArch64",
            "B E; CSETM W1,LT; E:",
            "c76f0ee3b050c7be60097fa2b2c4edc6",
        ),
        (
            "AArch64",
            "B E; CSET W1,GE; E:",
            "16ad2fb001249175e4f36d5012f79630",
        ),
        (
            "AArch64",
            "B E; CINC W1,W2,GE; E:",
            "f6446e1f5d9b15b32e76e27f218d8c53",
        ),
        (
            "AArch64",
            "B E; CSINC W1,WZR,WZR,LT; E:",
            "b53346e041df7001e32e3698ae29d65b",
        ),
        (
            "AArch64",
            "B E; CSINV W1,WZR,WZR,AL; E:",
            "d286e6b40b88bf46e8039c43dc584dc4",
        ),
        (
            "AArch64",
            "B E; LDR W1,[%a]; E:",
            "aad5f78cc30b8bc598e95054031f3869",
        ),
        (
            "RISCV",
            "j E; sext.w t0,t1; E:",
            "a5d7730e5425732ef55a568a4c836611",
        ),
        (
            "RISCV",
            "j E; addiw t0,t1,0; E:",
            "485f91eee43d6ba7c334149361f01723",
        ),
        (
            "RISCV",
            "j E; fence iorw,iorw; E:",
            "eae91081b010e18c87d0f3710f670ce3",
        ),
        (
            "RISCV",
            "j E; lr.w.rl t0,0(a0); E:",
            "cd7b6281fd70f07d7102bec89d2246ae",
        ),
        (
            "RISCV",
            "j E; sc.d.aq t0,t1,0(a0); E:",
            "fc7c65c826d0dcd4cfb7b4406adc3c1b",
        ),
        (
            "X86",
            "JMP E; CMOVC EAX,[x]; E:",
            "d6af9f708fd0af3d2171905e5323771d",
        ),
        (
            "X86_64",
            "jmp E; cmovc %eax,%ebx; E:",
            "4d1145040a3cb352d605ce726c81b319",
        ),
        (
            "X86_64",
            "jmp E; cmpxchgl %edx,%ebx; E:",
            "d4c1047e8d3705ae680ffcd92a4b6da6",
        ),
    ] {
        check_hash(&one_thread(arch, "x=0;", code, "x=0"), hash);
    }
}

#[test]
fn so_do_the_qualifiers_of_parameters() {
    check_hash(&case("const-hash"), "e611574f739d719917e03b1b9299b7bd");
    for (parameter, hash) in [
        ("int volatile *k", "fba2534e43f10499454aca6f9a99df07"),
        ("volatile atomic_int *k", "17ad3918a52ad1c6765cd2a47ddd5007"),
        ("const atomic_int *k", "5b34d4a2c962a2ebd0f3731ae0638a9b"),
        ("int * volatile *k", "21a66aa5c774a01b247e3474111527ce"),
        ("const int **k", "deb60494b03ab60df32ec50f07b2c97d"),
        ("_Atomic(int *) *k", "64a8e352f0197b3481f05946c5ee028e"),
    ] {
        check_hash(
            &format!("C T\n{{ k = 3; }}\nP0({parameter}) {{ int u = 1; }}\nforall (0:u=1)\n"),
            hash,
        );
    }
}

#[test]
fn so_do_headers_and_initial_states() {
    for (head, hash) in [
        (
            "{ x=0; 0:%rbx=1; 0:rax=2; }",
            "a34c0a4c931ad85fde6da88442e6be60",
        ),
        (
            "CacheType=DIC\nMT=x:WB\n{ x=0; }",
            "4d59fbe9b769effbc496e571699a4689",
        ),
    ] {
        check_hash(
            &format!("X86_64 T\n{head}\nP0;\nmfence;\nexists (x=0)\n"),
            hash,
        );
    }
}

#[test]
fn a_type_of_memory_that_no_model_covers_is_refused() {
    let text = "X86_64 T\nMT=y:WB, x:WC\n{}\nP0;\nmovl $1,(x);\nexists (x=0)\n";
    check_refused(
        text,
        "test:2: not supported: types of memory other than write-back (`WC`)",
    );
}
