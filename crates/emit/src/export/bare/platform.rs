//! The description of a machine with no operating system, as a few lines of TOML.

use std::num::NonZeroU32;
use std::ops::Range;

use itertools::Itertools;
use litmuskit_format::{Source, Span, Syntax, SyntaxError, limits};
use serde::Deserialize;
use toml::Spanned;

/// The most bytes in a file.
const MOST_BYTES: usize = 64 << 10;
/// The most memory that is used. AArch64's tables count on it.
const MOST_MEMORY: u64 = 1 << 30;
/// What the start of memory must be a multiple of.
const PAGE_BYTES: u64 = 4096;
/// On AArch64, the size of the blocks that are mapped either as memory or as devices.
const BLOCK_BYTES: u64 = 2 << 20;

/// The processors that start-up code is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Processor {
    Riscv64,
    Riscv32,
    Aarch64,
}

impl Processor {
    /// The first address that the start-up code cannot reach.
    fn address_limit(self) -> u64 {
        match self {
            Self::Riscv64 => 1 << 56,
            Self::Riscv32 => 1 << 32,
            Self::Aarch64 => 1 << 39,
        }
    }

    /// The bits that the id of a core may have.
    fn id_bits(self) -> u64 {
        match self {
            Self::Riscv64 | Self::Riscv32 => 0x7fff_ffff,
            Self::Aarch64 => 0xff_00ff_ffff,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Memory {
    start: u64,
    size: u64,
}

/// How the cores but the first come to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Start {
    /// All leave their reset at the program's entry.
    Together,
    /// Firmware starts each when it is asked with `hvc`.
    PsciHvc,
    /// The same with `smc`.
    PsciSmc,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Console {
    Uart(Uart),
    Htif,
}

/// A register that takes each byte, once another has the bits `ready` and none of the bits `busy`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Uart {
    pub data: u64,
    pub status: Option<u64>,
    #[serde(default)]
    pub ready: u32,
    #[serde(default)]
    pub busy: u32,
    /// The size of those registers, if it is not 1.
    bytes: Option<u8>,
}

impl Uart {
    pub fn register_bytes(&self) -> u8 {
        self.bytes.unwrap_or(1)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Stop {
    Store(StopStore),
    Htif,
    Psci,
    /// The first core idles for ever.
    Wait,
}

/// A store of 32 bits that ends the run.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StopStore {
    pub address: u64,
    pub passed: u32,
    pub failed: u32,
}

/// A counter of 64 bits in memory, such as RISC-V's `mtime`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Clock {
    pub address: u64,
    pub hertz: NonZeroU32,
}

/// A file as it is written, with the place of each value.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct PlatformFile {
    processor: Processor,
    memory: Spanned<Memory>,
    cores: Spanned<Vec<u64>>,
    start: Spanned<Start>,
    console: Spanned<Console>,
    stop: Spanned<Stop>,
    clock: Option<Spanned<Clock>>,
    emulated_on: Option<Spanned<String>>,
}

/// A machine with no operating system.
#[derive(Clone, Debug)]
pub struct Platform {
    pub(super) processor: Processor,
    /// The addresses that the program may use.
    pub(super) memory: Range<u64>,
    /// The numbers by which the hardware knows its cores. The first leads.
    pub(super) cores: Vec<u64>,
    pub(super) start: Start,
    pub(super) console: Console,
    pub(super) stop: Stop,
    pub(super) clock: Option<Clock>,
    /// What really runs the tests, if the machine is an emulator.
    pub(super) emulated_on: Option<String>,
}

impl Platform {
    /// Reads a platform's file.
    pub fn parse(source: &Source) -> Result<Self, SyntaxError> {
        if source.text().len() > MOST_BYTES {
            return Err(Span::default().error(Syntax::Limit {
                what: "bytes in a platform's file",
                limit: MOST_BYTES,
            }));
        }
        // The case of letters counts for nothing, and lowering it moves no byte.
        let file: PlatformFile =
            toml::from_str(&source.text().to_ascii_lowercase()).map_err(|error| {
                let span = error.span().map(Span::new).unwrap_or_default();
                span.error(Syntax::invalid(error.message().trim_end()))
            })?;
        file.check_memory()?;
        file.check_cores()?;
        file.check_processor()?;
        file.check_devices()?;
        let emulated_on = file
            .emulated_on
            .as_ref()
            .map(|host| line_as_written(source, host));
        Ok(Self {
            processor: file.processor,
            memory: file.used_memory(),
            cores: file.cores.into_inner(),
            start: file.start.into_inner(),
            console: file.console.into_inner(),
            stop: file.stop.into_inner(),
            clock: file.clock.map(Spanned::into_inner),
            emulated_on: emulated_on.transpose()?,
        })
    }
}

/// A string of the file that goes into the log, with its letters in their own case.
fn line_as_written(source: &Source, value: &Spanned<String>) -> Result<String, SyntaxError> {
    let written = source.slice(Span::new(value.span())).parse::<toml::Value>();
    let text = written
        .as_ref()
        .ok()
        .and_then(toml::Value::as_str)
        .unwrap_or_default();
    let is_line = !text.is_empty() && !text.contains(char::is_control);
    require(
        is_line,
        value,
        "this must be one line, as it goes into the log",
    )?;
    Ok(text.to_owned())
}

/// Fails at a value of the file unless a rule `holds`.
fn require<T>(holds: bool, value: &Spanned<T>, rule: &str) -> Result<(), SyntaxError> {
    if holds {
        return Ok(());
    }
    Err(Span::new(value.span()).error(Syntax::invalid(rule)))
}

impl PlatformFile {
    fn used_memory(&self) -> Range<u64> {
        let Memory { start, size } = *self.memory.get_ref();
        start..start.saturating_add(size.min(MOST_MEMORY))
    }

    fn check_memory(&self) -> Result<(), SyntaxError> {
        let memory = self.used_memory();
        let at = &self.memory;
        require(!memory.is_empty(), at, "the memory is empty")?;
        let is_aligned = memory.start.is_multiple_of(PAGE_BYTES);
        require(
            is_aligned,
            at,
            "the memory must start at a multiple of 4,096",
        )?;
        let limit = self.processor.address_limit();
        let rule = format!("on this processor, the memory must end below {limit:#x}");
        require(memory.end < limit, at, &rule)
    }

    fn check_cores(&self) -> Result<(), SyntaxError> {
        let at = &self.cores;
        let ids = at.get_ref();
        let rule = format!("there must be from 1 to {} cores", limits::THREADS);
        require((1..=limits::THREADS).contains(&ids.len()), at, &rule)?;
        require(ids.iter().all_unique(), at, "a core is listed twice")?;
        let bits = self.processor.id_bits();
        let rule = format!("on this processor, the id of a core has only the bits {bits:#x}");
        require(ids.iter().all(|id| id & !bits == 0), at, &rule)
    }

    /// Refuses what only the other kind of processor has.
    fn check_processor(&self) -> Result<(), SyntaxError> {
        const NOT_ARM: &str = "only RISC-V has HTIF";
        let is_arm = self.processor == Processor::Aarch64;
        let has_psci = *self.start.get_ref() != Start::Together;
        require(is_arm || !has_psci, &self.start, "only AArch64 has PSCI")?;
        if let Console::Htif = self.console.get_ref() {
            require(!is_arm, &self.console, NOT_ARM)?;
        }
        match self.stop.get_ref() {
            Stop::Htif => require(!is_arm, &self.stop, NOT_ARM)?,
            Stop::Psci => require(
                has_psci,
                &self.stop,
                "the cores must then start by PSCI too",
            )?,
            Stop::Store(_) | Stop::Wait => {}
        }
        if let Some(clock) = &self.clock {
            require(!is_arm, clock, "AArch64 has a clock of its own")?;
        }
        Ok(())
    }

    fn check_devices(&self) -> Result<(), SyntaxError> {
        if let Console::Uart(uart) = self.console.get_ref() {
            let at = &self.console;
            let bytes = uart.register_bytes();
            require([1, 2, 4].contains(&bytes), at, "`bytes` must be 1, 2 or 4")?;
            let bits = u64::from(uart.ready | uart.busy);
            let rule = "`status` needs `ready` or `busy`, and each of those needs it";
            require(uart.status.is_some() == (bits != 0), at, rule)?;
            let can_be_met = bits >> (8 * bytes) == 0 && uart.ready & uart.busy == 0;
            let rule = "`ready` and `busy` must be different bits of the register";
            require(can_be_met, at, rule)?;
            for address in [uart.data].into_iter().chain(uart.status) {
                self.check_register(address, bytes, at)?;
            }
        }
        if let Stop::Store(store) = self.stop.get_ref() {
            self.check_register(store.address, 4, &self.stop)?;
        }
        if let Some(clock) = &self.clock {
            self.check_register(clock.get_ref().address, 8, clock)?;
        }
        Ok(())
    }

    fn check_register<T>(
        &self,
        address: u64,
        bytes: u8,
        at: &Spanned<T>,
    ) -> Result<(), SyntaxError> {
        let is_aligned = address.is_multiple_of(bytes.into());
        require(
            is_aligned,
            at,
            &format!("{address:#x} is not a multiple of {bytes}"),
        )?;
        let is_in_reach = address < self.processor.address_limit();
        require(
            is_in_reach,
            at,
            &format!("this processor cannot reach {address:#x}"),
        )?;

        let mut cached = self.used_memory();
        let mut rule = format!("{address:#x} is in the memory");
        if self.processor == Processor::Aarch64 {
            cached.start -= cached.start % BLOCK_BYTES;
            cached.end = cached.end.next_multiple_of(BLOCK_BYTES);
            rule += ", or in a block of 2 MiB with it";
        }
        require(!cached.contains(&address), at, &rule)
    }
}
