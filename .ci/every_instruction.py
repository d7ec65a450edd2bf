#!/usr/bin/env python3
"""Writes seeded one-thread tests that between them use every form of every instruction: ARCH FOLDER [ROUNDS]

Each test runs a few instructions on random registers and memory, and observes all of both.
"""
import random
import re
import sys
from itertools import product
from pathlib import Path

rng = random.Random(1)


def expand(*patterns: str) -> list[str]:
    """Writes each pattern out with every choice from each `{a|b}` in it."""
    lines = []
    for pattern in patterns:
        parts = [part.split("|") if n % 2 else [part] for n, part in enumerate(re.split(r"[{}]", pattern))]
        lines += ["".join(choice) for choice in product(*parts)]
    return lines


def number() -> int:
    return rng.choice([0, 1, -1, rng.randrange(64), rng.randrange(-(2**31), 2**31), rng.randrange(-(2**63), 2**63)])


# In a pattern `@r` is a data register, `@<a..b>` a number, and `; ` starts another instruction.
# `@L` is a label that ends the pattern, after one more instruction.
X86_CONDITIONS = "{e|ne|l|le|g|ge|b|be|a|ae|s|ns|o|no}"
X86 = [
    form.replace("#", suffix).replace("@r", "@" + suffix)
    for suffix in "bwlq"
    for form in expand(
        "{mov|add|sub|and|or|xor|cmp|test}# {@r,@r|@r,(m)|$@<-128..127>,@r|$@<-128..127>,8(%rsi)}",
        "{mov|add|sub|and|or|xor|cmp}# {(m)|(%rsi,%rdi,8)|m(%rdi)},@r",
        "lock {add|sub|and|or|xor|xadd|cmpxchg}# @r,(m)",
        "{xchg|xadd|cmpxchg}# {@r,@r|@r,(%rsi)}",
        "{inc|dec|neg|not}# {@r|(m)}",
        "lock {inc|dec|neg|not}# (m)",
        "{shl|shr|sar}# {$1|$@<2..7>},{@r|(m)}",
        "{shl|shr|sar|rol|ror}# {@r|%cl,@r}",
        "{rol|ror}# {$1|$@<2..63>},{@r|(m)}; setb @b",
        "{rol|ror}# @r; seto @b",
        "cmpq @q,@q; {adc|sbb}# {@r,@r|(m),@r|$@<-128..127>,@r|@r,(m)}; set{e|b|s|o} @b",
        "cmpq @q,@q; lock {adc|sbb}# @r,(m)",
        "{mul|imul}# {@r|(m)}; set{b|o} @b",
    )
] + [
    form.replace("#", suffix).replace("@r", "@" + suffix)
    for suffix in "wlq"
    for form in expand(
        "imul# {@r|(m)|$@<-128..127>|$@<-128..127>,@r|$@<300..30000>,(m)},@r; set{b|o} @b",
        "{bt|bts|btr|btc}# {@r,@r|$@<0..255>,@r|$@<0..63>,(m)}; setb @b",
        "lock {bts|btr|btc}# $@<0..63>,(m); setb @b",
    )
] + expand(
    "{movnti @l|movntil @l|movntiq @q},{(m)|8(%rsi)}",
    "{|movl (m),%eax; movl 4(%rsi),%edx; }{|lock }cmpxchg8b {(m)|(%rsi)}; sete @b",
    "{cbtw|cwtl|cltq|cwtd|cltd|cqto}",
    "movq $@<-64..127>,%rbx; lock {bts|btr|btc}q %rbx,8(%rsi); setb @b",
    "movq $@<2..127>,%rbx; {cbtw; idivb %bl|cwtd; idivw %bx|cltd; idivl %ebx|cqto; idivq %rbx}",
    "movq $@<-128..-2>,%rbx; {cbtw; idivb %bl|cwtd; idivw %bx|cltd; idivl %ebx|cqto; idivq %rbx}",
    "movq $@<8..255>,%rbx; {movb $@<0..7>,%ah; divb %bl|movl $@<0..7>,%edx; divw %bx|movl $7,%edx; divl %ebx}",
    "orq $1,(m); movl $0,%edx; divq (m)",
    "{mov|add|and|cmp}{l $@<-2147483648..2147483647>,@l|q $@<-2147483648..2147483647>,@q|w $@<300..30000>,@w}",
    "movq $@<4294967296..9223372036854775807>,@q",
    "mov{s|z}{bl @b,@l|bq (m),@q|wl @w,@l|wq (m),@q}",
    "movslq {@l|(m)},@q",
    "leaq @<-300..300>(@q,@q,{1|2|4|8}),@q",
    "movb {%ah,%bl|%cl,%dh|%ch,(m)}",
    f"cmpq @q,@q; set{X86_CONDITIONS} @b",
    f"cmpl @l,@l; cmov{X86_CONDITIONS} @l,@l",
    f"cmpl @l,@l; movq (m),@q; j{X86_CONDITIONS} @L",
    "{mfence|sfence|lfence|nop|pause|jmp @L}",
)

PPC = expand(
    "{add|sub|subf|mullw|mulld|and|andc|nand|or|orc|nor|xor|eqv|slw|srw|sraw|sld|srd|srad}{|.} @r,@r,@r",
    "li r9,@<1..99>; {divd|divdu}{|.} @r,@r,r9",
    "li r9,@<1..99>; {divw|divwu} r9,@r,r9; extsw r9,r9",
    "{mr|not|neg|extsb|extsh|extsw}{|.} @r,@r",
    "{addi|addis|mulli} @r,@r,@<-32768..32767>",
    "{andi.|andis.|ori|oris|xori|xoris} @r,@r,@<0..65535>",
    "{slwi|srwi|srawi|clrlwi}{|.} @r,@r,@<0..31>",
    "{sldi|srdi|sradi|clrldi}{|.} @r,@r,@<0..63>",
    "{rlwinm|rlwimi}{|.} @r,@r,@<0..31>,@<0..31>,@<0..31>",
    "{rlwinm|rlwimi} @r,@r,{0|@<1..31>},{1|0xff|0xfffffffc|0xffffffff|0xff0000ff|0x80000000}",
    "{rotlwi|rotrwi|clrrwi}{|.} @r,@r,@<0..31>",
    "{rldicl|rldicr|rldic|rldimi}{|.} @r,@r,{0|@<1..63>},@<0..63>",
    "{rotldi|rotrdi|clrrdi|extswsli}{|.} @r,@r,@<0..63>",
    "{rotlw|rotld|mulhd|mulhdu}{|.} @r,@r,@r",
    "{mulhw|mulhwu} r9,@r,@r; extsw r9,r9",
    "li r9,@<1..99>; {modsd|modud} @r,@r,r9",
    "li r9,@<1..99>; {modsw|moduw} r9,@r,r9; extsw r9,r9",
    "{cntlzw|cntlzd}{|.} @r,@r",
    "{rlwimi @r,@r,16,0,31-16|pli @r,@<-8589934592..8589934591>}",
    "maddld @r,@r,@r,@r",
    # The first sum gives the carry bit some value, and the last shows what became of it.
    "addc r9,@r,@r; {addc|adde|subc|subfc|subfe|sraw|srad}{|.} @r,@r,@r; addze r9,r9",
    "addc r9,@r,@r; {addze|addme|subfze|subfme}{|.} @r,@r; addze r9,r9",
    "{addic|addic.|subic|subfic} @r,@r,{0|1|-1|@<-32767..32767>}; addze r9,r9",
    "{srawi @r,@r,@<0..31>|sradi @r,@r,@<0..63>}; addze r9,r9",
    "cmpd @r,@r; {isellt|iselgt|iseleq} @r,{0|@r},@r",
    "cmpw cr7,@r,@r; {isel @r,@r,@r|setbc @r|setbcr @r|setnbc @r|setnbcr @r},{28|29|4*cr7+eq}",
    "mtcrf 195,@r; cr{and|andc|nand|or|orc|nor|xor|eqv} 20,@<0..2>,@<4..6>; isel r9,@r,@r,20",
    "mtocrf 4,@r; cr{set 21|clr 21|move 21,22|not 21,20}; mfocrf r9,4; andi. r9,r9,0xe00",
    "mtcrf 199,@r; mfcr r9; andi. r8,r9,0xeeee; andis. r9,r9,0xeeee; or r9,r9,r8",
    "cmpld @r,@r; mfcr r9,128; rlwinm r9,r9,@<1..3>,1",
    "cmpw cr1,@r,@r; {bc 4,|bc 12,|bt |bf }@<4..6>,@L",
    "cmpd cr6,@r,@r; {beqlr cr6|bltlr- 6|bclr 4,25,0}",
    "li r9,@<1..2>; mtctr r9; {bdnz|bdz} @L",
    "{li @r,@<-32768..32767>|li @r,@<-2147483648..2147483647>|lis @r,@<-32768..32767>}",
    "{cmpw|cmpd|cmplw|cmpld} @r,@r; ld @r,0(r2); b{eq|ne|lt|ge|gt|le} @L",
    "{cmpwi|cmpdi|cmplwi|cmpldi} cr6,@r,@<0..99>; mcrf cr1,cr6; b{lt|gt} cr1,@L",
    "{ld|std} @r,{0|8}(r2)",
    "{ldu|stdu} @r,8(r2); addi r2,r2,-8",
    "{ldx|stdx} @r,r2,r13",
    "{ldux|stdux} @r,r2,r13; addi r2,r2,-8",
    *(
        form
        for base, loads, letter in [("r20", "lbz", "b"), ("r21", "lhz|lha", "h"), ("r22", "lwz", "w")]
        for form in [
            f"{{{loads}|st{letter}}}{{ @r,0({base})|u @r,0({base})|x @r,0,{base}|ux @r,{base},r23}}",
            f"l{letter}arx @r,0,{base}",
        ]
    ),
    "{lwa @r,0(r22)|lwax @r,0,r22|lwaux @r,r22,r23}",
    "ldarx @r,0,r2; stdcx. @r,0,r2",
    "{lbarx @r,0,r20; stbcx. @r,0,r20|lharx @r,0,r21; sthcx. @r,0,r21|lwarx @r,0,r22; stwcx. @r,0,r22}",
    "{FNO(@r,r22)|STA(@r,r22)|FNOX(@r,r23,r22)|STAX(@r,r23,r22)|sync|lwsync|isync|eieio|nop|b @L}",
)

RISCV = expand(
    "{add|sub|mul|and|or|xor|slt|sltu|sll|srl|sra|addw|subw|mulw|sllw|srlw|sraw} @r,@r,@r",
    "{addi|andi|ori|xori|slti|sltiu|addiw} @r,@r,@<-2048..2047>",
    "{slli|srli|srai}{ @r,@r,@<0..63>|w @r,@r,@<0..31>}",
    "{li @r,@<-2147483648..2147483647>|li @r,@<-9223372036854775808..9223372036854775807>|lui @r,@<0..1048575>}",
    "{mv|not|neg|sext.w} @r,@r",
    "{sext.b|sext.h|zext.h|zext.w} @r,@r",
    "{mulh|mulhu|mulhsu|sgt|sgtu} @r,@r,@r",
    "{div|divu|rem|remu}{|w} @r,@r,{@r|x0}",
    "{add|and|sltu|sll|sraw} @r,@r,@<0..31>",
    "{lb|lbu|lh|lhu|lw|lwu|ld|sb|sh|sw|sd} @r,{0|8}(x2)",
    "amo{swap|add|and|or|xor|min|max|minu|maxu}.{w|d}{|.aq|.rl|.aqrl} @r,@r,(x2)",
    "lr.{w @r,0(x2); sc.w|d @r,0(x2); sc.d}{|.aq|.rl|.aqrl} @r,@r,0(x2)",
    "lr.w{.aq|.aqrl} @r,0(x2)",
    "b{eq|ne|lt|ge|ltu|geu} @r,@r,@L",
    "fence {r|w|rw|iorw},{r|w|rw}",
    "{fence|fence.tso|fence.i|nop|pause|j @L}",
)

A64_CONDITIONS = "{EQ|NE|CS|CC|MI|PL|VS|VC|HI|LS|GE|LT|GT|LE}"
AARCH64 = [
    form.replace("@r", "@" + width)
    for width in "WX"
    for form in expand(
        "{ADD|SUB|ADDS|SUBS} @r,@r,{@r|@r,LSL #@<1..31>|@r,ASR #@<1..31>|#@<-4095..4095>|#@<1..4095>,LSL #12|#8192}",
        "{ADD|SUBS} @r,@r,@W,{UXTB|SXTH #2|SXTW|UXTW #4}",
        "{AND|ANDS|BIC|BICS|ORR|ORN|EOR|EON} @r,@r,{@r|@r,LSR #@<1..31>|@r,ROR #@<1..31>|#1|#0xff0|#-16}",
        "{MUL|MNEG|UDIV|SDIV|LSL|LSR|ASR|ROR|ASRV} @r,@r,@r",
        "{MADD|MSUB} @r,@r,@r,@r",
        "{RBIT|REV|REV16|CLZ} @r,@r",
        "EXTR @r,@r,@r,#{0|@<1..31>}",
        "CMP @r,@r; {CCMP|CCMN} @r,{@r|#@<0..31>},#@<0..15>,{EQ|NE|LT|HI}; CSET W9,{EQ|CS|MI|VS}",
        "{SBFM|BFM|UBFM} @r,@r,#@<0..31>,#@<0..31>",
        "{SBFX|BFXIL|UBFX|SBFIZ|BFI|UBFIZ} @r,@r,#@<0..16>,#@<1..16>",
        "{LDAPUR|STLUR|LDAPURSB|LDAPURSH} @r,{[X0]|[X30,#-8]}",
        "{LSL|LSR|ASR|ROR} @r,@r,#@<0..31>",
        "MOV @r,{@r|#0|#-1|#@<-2147483648..2147483647>}",
        "{MOVZ|MOVN|MOVK} @r,#@<0..65535>{|,LSL #0|,LSL #16}",
        "{SXTB|SXTH} @r,@W",
        f"CMP @r,@r; {{CSEL|CSINC|CSINV|CSNEG}} @r,@r,@r,{A64_CONDITIONS}",
        f"{{CMP|TST}} @r,@r; LDR @r,[X0]; B.{A64_CONDITIONS} @L",
        "{CBZ @r|CBNZ @r|TBZ @r,#@<0..31>|TBNZ @r,#@<0..31>},@L",
        "{LDR|STR|LDRSB|LDRSH} @r,{[X0]|[X0,#8]|[X0,X29]|[X0,W29,SXTW]|[X0,X29,SXTW]|[X30,#-8]}",
        "{LDR|STR} @r,{[X0,#8]!|[X0],#8}; SUB X0,X0,#8",
        "{LDUR|STUR} @r,{[X0,#8]|[X30,#-8]}",
        *(f"CMP @r,@W,SXTB; {alias},{A64_CONDITIONS}" for alias in ["CSET @r", "CSETM @r", "CINC @r,@r", "CNEG @r,@r"]),
        "{LDAR|LDAPR|STLR|LDXR|LDAXR|LDLAR|STLLR} @r,[X0]",
        "LDXR @r,[X0]; {STXR|STLXR} W9,@r,[X0]",
        "{CAS|SWP|LDADD|LDCLR|LDEOR|LDSET|LDSMAX|LDSMIN|LDUMAX|LDUMIN}{|A|L|AL} @r,@r,[X0]",
        "ST{ADD|SET}{|L} @r,[X0]",
        "{STP|STNP} @r,@r,{[X0]|[X30,#-16]}",
    )
] + expand(
    "{LDR|STR|LDAR|LDAPR|STLR|LDXR|LDLAR|STLLR}{B|H} @W,[X0]",
    "{CAS|SWPAL|LDADDL|LDSMAX}{B|H} @W,@W,[X0]",
    "{LDRSW @X,[X0,#4]|SXTW @X,@W|UXTB @W,@W|UXTH @W,@W|TBZ @X,#@<32..63>,@L|EOR @X,@X,#0x5555555555555555}",
    "{LDNP W1,W2|LDNP X1,X2|LDP W1,W2|LDP X1,X2|LDPSW X1,X2},{[X0]|[X30,#-16]}",
    "{LDP X1,X2,[X0],#16; SUB X0,X0,#16|STP X1,X2,[X30,#-16]!; ADD X30,X30,#16}",
    "{LDXP|LDAXP} W1,W2,[X0]{|; STXP W9,@W,@W,[X0]|; STLXP W9,@W,@W,[X0]}",
    "{LDXP|LDAXP} X1,X2,[X0]{|; STXP W9,@X,@X,[X0]|; STLXP W9,@X,@X,[X0]}",
    "{|LDP X14,X15,[X0]; }CASP{|A|L|AL} X14,X15,{X2,X3|X16,X17},[X0]",
    "{|LDP W2,W3,[X0]; }CASP{|A|L|AL} W2,W3,W18,W19,[X0]",
    "CBZ @X,.+8; MVN @X,@X",
    "{SMULL|UMULL|SMNEGL|UMNEGL} @X,@W,@W",
    "{SMULH @X,@X,@X|UMULH @X,@X,@X|EXTR @X,@X,@X,#@<32..63>}",
    "LDXR @X,[X0]; CLREX; STXR W9,@X,[X0]",
    "{SMADDL|UMADDL|SMSUBL|UMSUBL} @X,@W,@W,@X",
    "{SBFM|BFM|UBFM} @X,@X,#@<0..63>,#@<0..63>",
    "{REV32 @X,@X|ROR @X,@X,#@<32..63>|UDIV @X,@X,XZR|SDIV @W,@W,WZR|LDAPURSW @X,[X0,#4]|STLURB @W,[X0,#3]}",
    "MOV X9,#1; {LDR @X,[X0,X9,LSL #3]|STR @W,[X0,W9,UXTW #2]}",
    "MOV @X,#@<-9223372036854775808..9223372036854775807>",
    "{DMB|DSB} {SY|LD|ST|ISH|ISHLD|ISHST|OSH|OSHLD|OSHST|NSH|NSHLD|NSHST}",
    "{ISB|NOP|YIELD|BTI C|HINT #25|B @L}",
)

X86_NAMES = {
    "q": ["rax", "rbx", "rcx", "rdx", "r9", "r13", "rsp"],
    "l": ["eax", "ebx", "ecx", "edx", "r9d", "r13d", "esp"],
    "w": ["ax", "bx", "cx", "dx", "r9w", "r13w", "sp"],
    "b": ["al", "bl", "cl", "dl", "r9b", "r13b", "spl"],
}
PPC_NAMES = ["r1", "r3", "r4", "r10", "r12", "r31"]
RISCV_NAMES = ["x1", "x3", "x4", "x5", "x8", "x10", "x27", "x31"]
A64_NUMBERS = [1, 2, 15, 17, 18, 28]

# The forms, the names of each kind of register, those observed, the rest of the initial state, and a filler.
ARCHITECTURES: dict[str, tuple[list[str], dict[str, list[str]], list[str], str, str]] = {
    "X86_64": (
        X86,
        {kind: ["%" + name for name in names] for kind, names in X86_NAMES.items()},
        X86_NAMES["q"],
        "0:rsi=m; 0:rdi=0;",
        "notq @q",
    ),
    "PPC": (
        PPC,
        {"r": PPC_NAMES},
        PPC_NAMES + ["r9"],
        "uint8_t b=200; uint16_t h=40000; uint32_t w=3000000000; 0:r2=m; 0:r13=8; 0:r20=b; 0:r21=h; 0:r22=w;",
        "not @r,@r",
    ),
    "RISCV": (RISCV, {"r": RISCV_NAMES}, RISCV_NAMES, "0:x2=m;", "not @r,@r"),
    "AArch64": (
        AARCH64,
        {width: [f"{width}{n}" for n in A64_NUMBERS] for width in "WX"},
        [f"X{n}" for n in A64_NUMBERS + [9]],
        "0:X0=m; 0:X29=8; 0:X30=m+16;",
        "MVN @X,@X",
    ),
}


def test(arch: str, name: str, forms: list[str]) -> str:
    _, names, observed, rest, filler = ARCHITECTURES[arch]
    lines: list[str] = []
    for label, form in enumerate(forms):
        lines += (form.replace("@L", f"L{label}") + (f"; {filler}; L{label}:" if "@L" in form else "")).split("; ")
    code = "".join(f" {line} ;\n" for line in lines)
    code = re.sub(r"@<(\S+?)\.\.(\S+?)>", lambda m: str(rng.randint(int(m[1]), int(m[2]))), code)
    code = re.sub(r"@(\w)", lambda m: rng.choice(names[m[1]]), code)
    registers = " ".join(f"int64_t 0:{register}={number()};" for register in observed)
    shown = " ".join(f"0:{register};" for register in observed) + (" b; h; w;" if arch == "PPC" else "")
    memory = f"int64_t m[3]={{{number()},{number()},{number()}}};"
    return f"{arch} {name}\n{{ {memory} {registers} {rest} }}\n P0 ;\n{code}locations [m; {shown}]\n"


def main(arch: str, folder: str, rounds: str = "1") -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    forms = ARCHITECTURES[arch][0] * int(rounds)
    rng.shuffle(forms)
    for start in range(0, len(forms), 3):
        name = f"every{start // 3:04}"
        Path(folder, name + ".litmus").write_text(test(arch, name, forms[start : start + 3]))


if __name__ == "__main__":
    main(*sys.argv[1:])
