//! The bodies of the functions that compilers call for some atomic operations.
//!
//! They are written here from what the functions do, with the instructions, and so the orderings,
//! that the compilers' own libraries have. Their labels are numbers that no compiler uses.

use serde::Serialize;

/// What the names of AArch64's outline atomics start with.
const OUTLINE_PREFIX: &str = "__aarch64_";

/// Which body an outline atomic of AArch64 has. The library chooses when a program starts, and for
/// all of them alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LibraryBody {
    /// One instruction of the Large System Extensions.
    Lse,
    /// A loop of an exclusive load and an exclusive store.
    Exclusive,
}

impl LibraryBody {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Lse, Self::Exclusive];

    /// What the name of a test that has it ends with.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Lse => "+lse",
            Self::Exclusive => "+exclusive",
        }
    }

    /// Where it is used.
    pub fn words(self) -> &'static str {
        match self {
            Self::Lse => "on a processor with LSE",
            Self::Exclusive => "on a processor without LSE",
        }
    }
}

/// Whether some assembly calls a function that has both bodies.
pub fn has_choice(assembly: &str) -> bool {
    assembly.contains(OUTLINE_PREFIX)
}

/// What the name of an outline atomic says, such as `__aarch64_ldadd4_acq`.
struct OutlineAtomic<'a> {
    operation: &'a str,
    /// The letter that ends a mnemonic, for an access to less than a word.
    size: &'static str,
    /// The letter of the registers that hold values.
    register: char,
    acquires: bool,
    releases: bool,
    /// Whether it is for a `__sync` builtin, which is a full barrier.
    is_barrier: bool,
}

impl<'a> OutlineAtomic<'a> {
    fn named(symbol: &'a str) -> Option<Self> {
        let (sized, order) = symbol.strip_prefix(OUTLINE_PREFIX)?.split_once('_')?;
        let operation = sized.trim_end_matches(|last: char| last.is_ascii_digit());
        let bytes = &sized[operation.len()..];
        if !["relax", "acq", "rel", "acq_rel", "sync"].contains(&order) {
            return None;
        }
        Some(Self {
            operation,
            size: match bytes {
                "1" => "b",
                "2" => "h",
                "4" | "8" => "",
                _ => return None,
            },
            register: if bytes == "8" { 'x' } else { 'w' },
            acquires: order.starts_with("acq"),
            releases: order == "rel" || order == "acq_rel",
            is_barrier: order == "sync",
        })
    }

    /// The value is in the first register and the address in the next, or for `cas` the one after.
    fn with_lse(&self) -> Option<String> {
        let Self {
            operation,
            size,
            register: r,
            ..
        } = *self;
        let acquire = if self.acquires || self.is_barrier {
            "a"
        } else {
            ""
        };
        // The `__sync` builtin that exchanges only acquires.
        let releases = self.releases || (self.is_barrier && operation != "swp");
        let release = if releases { "l" } else { "" };
        let mnemonic = format!("{operation}{acquire}{release}{size}");
        match operation {
            "cas" => Some(format!("{mnemonic} {r}0,{r}1,[x2]")),
            "swp" | "ldadd" | "ldclr" | "ldeor" | "ldset" => {
                Some(format!("{mnemonic} {r}0,{r}0,[x1]"))
            }
            _ => None,
        }
    }

    fn with_exclusives(&self) -> Option<String> {
        let Self {
            operation,
            size,
            register: r,
            ..
        } = *self;
        let load = if self.acquires { "ldaxr" } else { "ldxr" };
        let releases = self.releases || (self.is_barrier && operation != "swp");
        let store = if releases { "stlxr" } else { "stxr" };
        let barrier = if self.is_barrier { "dmb ish" } else { "" };
        let compute = match operation {
            "cas" => {
                let keep = match size {
                    "b" => "uxtb",
                    "h" => "uxth",
                    _ => "mov",
                };
                return Some(format!(
                    "{keep} {r}16,{r}0; 90: {load}{size} {r}0,[x2]; cmp {r}0,{r}16; b.ne 91f; \
                     {store}{size} w17,{r}1,[x2]; cbnz w17,90b; 91: {barrier}"
                ));
            }
            "swp" => format!("mov {r}17,{r}16"),
            "ldadd" => format!("add {r}17,{r}0,{r}16"),
            "ldclr" => format!("bic {r}17,{r}0,{r}16"),
            "ldeor" => format!("eor {r}17,{r}0,{r}16"),
            "ldset" => format!("orr {r}17,{r}0,{r}16"),
            _ => return None,
        };
        Some(format!(
            "mov {r}16,{r}0; 90: {load}{size} {r}0,[x1]; {compute}; \
             {store}{size} w15,{r}17,[x1]; cbnz w15,90b; {barrier}"
        ))
    }
}

/// One body of an outline atomic of AArch64.
pub fn outline_atomic(symbol: &str, body: LibraryBody) -> Option<String> {
    let function = OutlineAtomic::named(symbol)?;
    match body {
        LibraryBody::Lse => function.with_lse(),
        LibraryBody::Exclusive => function.with_exclusives(),
    }
}

/// The body of a function of libatomic for one or two bytes on RISC-V, such as
/// `__atomic_fetch_add_1`. It updates the word that they are in, between two full fences, whatever
/// order it is given. The address is in `a0`.
pub fn narrow_atomic(symbol: &str) -> Option<String> {
    let (operation, bytes) = symbol.strip_prefix("__atomic_")?.rsplit_once('_')?;
    let (size, mask) = match bytes {
        "1" => ('b', 0xff),
        "2" => ('h', 0xffff),
        _ => return None,
    };
    // t0 gets the word's address, t1 the shift of the part, t2 its mask, t3 the word and t4 the part.
    let start = format!(
        "fence rw,rw; andi t0,a0,-4; andi t1,a0,3; slli t1,t1,3; li t2,{mask}; sllw t2,t2,t1"
    );
    let load = "90: lr.w t3,(t0); and t4,t3,t2; srlw t4,t4,t1";
    // This puts t5 in the part's place.
    let store = "sllw t5,t5,t1; xor t5,t5,t3; and t5,t5,t2; xor t5,t5,t3; sc.w t5,t5,(t0); \
                 bnez t5,90b";
    let compute = match operation {
        // a1 points to the value that it expects, and a2 is the new one.
        "compare_exchange" => {
            return Some(format!(
                "{start}; l{size}u t6,0(a1); {load}; bne t4,t6,91f; mv t5,a2; {store}; li a0,1; \
                 j 92f; 91: s{size} t4,0(a1); li a0,0; 92: fence rw,rw"
            ));
        }
        "exchange" => "mv t5,a1",
        "fetch_add" => "add t5,t4,a1",
        "fetch_sub" => "sub t5,t4,a1",
        "fetch_and" => "and t5,t4,a1",
        "fetch_or" => "or t5,t4,a1",
        "fetch_xor" => "xor t5,t4,a1",
        "fetch_nand" => "and t5,t4,a1; not t5,t5",
        _ => return None,
    };
    Some(format!(
        "{start}; {load}; {compute}; {store}; fence rw,rw; mv a0,t4"
    ))
}
