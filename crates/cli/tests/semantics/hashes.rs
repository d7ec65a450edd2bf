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
    // The instruction never runs, since the thread jumps over it.
    let check = |arch: &str, jump: &str, instruction: &str, hash: &str| {
        let code = format!("{jump} E; {instruction}; E:");
        check_hash(&one_thread(arch, "x=0;", &code, "x=0"), hash);
    };

    let aarch64 = |instruction, hash| check("AArch64", "B", instruction, hash);
    aarch64("LDUR W1,[X0]", "677e54980d1b350453c676e500b29f98");
    aarch64("LDUR X1,[X0,#-4]", "a070235098b54289b9037121abd1e9c9");
    aarch64("MOVZ W1,#3,LSL #16", "ab7aa4b87d9e05cb37d38b14be0ef383");
    aarch64("MOVK X1,#3,LSL #0", "b21af0f74a4467731fe2a4a28be03a65");
    aarch64("MOVN X1,#3,LSL #32", "b8f82f5541ce4368b3858316223487ef");
    aarch64("MOVZ W1,#3", "2e5b1784921548059897fdd81de4d516");
    aarch64("UBFM W1,W2,#6,#19", "8a060d362455871a992e7fc75d50079e");
    aarch64("SBFM W1,W2,#7,#16", "17c7a0a6793554f9d4735ad8d532f9a9");
    aarch64("SMULL X1,W2,W3", "7d4d7aa01ef775edd0f7a5d906a602b2");
    aarch64("UMNEGL X1,W2,W3", "2ada7ede0223fbb27f6ea2382d75b713");
    aarch64("MNEG W1,W2,W3", "8b7fe05c98b38a325c6953c82cfdd737");
    aarch64("MADD W1,W2,W3,WZR", "d2ffffc9799d9f878a2c0aedafbad0d9");
    aarch64("CMP X1,W2,SXTW", "75c2f89e26110226f7db9231bfb6ab98");
    aarch64("CSETM W1,LT", "c76f0ee3b050c7be60097fa2b2c4edc6");
    aarch64("CSET W1,GE", "16ad2fb001249175e4f36d5012f79630");
    aarch64("CINC W1,W2,GE", "f6446e1f5d9b15b32e76e27f218d8c53");
    aarch64("CSINC W1,WZR,WZR,LT", "b53346e041df7001e32e3698ae29d65b");
    aarch64("CSINV W1,WZR,WZR,AL", "d286e6b40b88bf46e8039c43dc584dc4");
    aarch64("LDR W1,[%a]", "aad5f78cc30b8bc598e95054031f3869");

    let riscv = |instruction, hash| check("RISCV", "j", instruction, hash);
    riscv("sext.w t0,t1", "a5d7730e5425732ef55a568a4c836611");
    riscv("addiw t0,t1,0", "485f91eee43d6ba7c334149361f01723");
    riscv("fence iorw,iorw", "eae91081b010e18c87d0f3710f670ce3");
    riscv("lr.w.rl t0,0(a0)", "cd7b6281fd70f07d7102bec89d2246ae");
    riscv("sc.d.aq t0,t1,0(a0)", "fc7c65c826d0dcd4cfb7b4406adc3c1b");

    let x86 = |instruction, hash| check("X86", "JMP", instruction, hash);
    x86("CMOVC EAX,[x]", "d6af9f708fd0af3d2171905e5323771d");

    let x86_64 = |instruction, hash| check("X86_64", "jmp", instruction, hash);
    x86_64("cmovc %eax,%ebx", "4d1145040a3cb352d605ce726c81b319");
    x86_64("cmpxchgl %edx,%ebx", "d4c1047e8d3705ae680ffcd92a4b6da6");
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
        let text = format!("C T\n{{ k = 3; }}\nP0({parameter}) {{ int u = 1; }}\nforall (0:u=1)\n");
        check_hash(&text, hash);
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
        let text = format!(
            "X86_64 T
             {head}
             P0     ;
             mfence ;
             exists (x=0)"
        );
        check_hash(&text, hash);
    }
}

#[test]
fn a_type_of_memory_that_no_model_covers_is_refused() {
    let text = "X86_64 T
        MT=y:WB, x:WC
        {}
        P0          ;
        movl $1,(x) ;
        exists (x=0)";
    check_refused(
        text,
        "test:2: not supported: types of memory other than write-back (`WC`)",
    );
}
