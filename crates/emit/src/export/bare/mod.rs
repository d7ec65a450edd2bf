//! What an export has for a machine with no operating system: start-up code, a linker script, and a
//! platform layer that needs no library.

mod narrow;
mod platform;

use itertools::Itertools;
use litmuskit_arch::encoder::Encoder;
use litmuskit_arch::{Program, aarch64, riscv};

use super::{ExportedFile, c};
use crate::error::unsupported;
use crate::{Areas, AssemblyCode, Code, EmitError, Prepared};
use platform::{Console, Processor, Start, Stop};

pub use platform::Platform;

/// The name and text of each file that is the same for every platform.
const FIXED_FILES: &[(&str, &str)] = &[
    ("platform.c", include_str!("platform.c")),
    ("devices.c", include_str!("devices.c")),
    ("support.c", include_str!("support.c")),
    ("machine.h", include_str!("machine.h")),
];

/// The room for all the instances of one location. A simulated machine may have little memory.
const AREA_BYTES: usize = 4 << 10;
/// The program comes first in memory, so no test's location is within so many bytes of its start.
const PROGRAM_BYTES: u64 = 4 << 10;

/// The first address that a test cannot keep in 32 bits, as it may extend their sign.
const END_OF_LOW_MEMORY: u64 = 1 << 31;

/// Lays a test out in little memory, unless an address of one location could then be taken for one of the next.
pub(super) fn areas(prepared: &Prepared) -> Areas {
    if prepared.addresses.farthest_seen < AREA_BYTES as u64 / 4 {
        Areas::of_size(prepared, AREA_BYTES)
    } else {
        Areas::of(prepared)
    }
}

/// Whether a thread has a loop that keeps a reservation alive, and so cannot come back to the driver in each round.
fn loops_in_reservation(code: &AssemblyCode, program: &Program) -> bool {
    for (known, thread) in code.threads.iter().zip(&program.threads) {
        for (index, step) in thread.steps.iter().enumerate() {
            let start = step.op.target().filter(|&target| target <= index);
            if start.is_some_and(|start| known.flow.in_reservation(thread.steps[start].line)) {
                return true;
            }
        }
    }
    false
}

/// A run with no operating system, which can take no options.
#[derive(Clone, Debug)]
pub struct BareMetal {
    /// The machine.
    pub platform: Platform,
    /// How often each test is run.
    pub outcomes: u64,
    /// How many of the machine's cores may be used, if not all.
    pub most_cores: Option<usize>,
}

impl Platform {
    /// What writes the code of its processor.
    pub fn encoder(&self) -> &'static dyn Encoder {
        match self.processor {
            Processor::Riscv64 => &riscv::RV64,
            Processor::Riscv32 => &riscv::RV32,
            Processor::Aarch64 => &aarch64::A64,
        }
    }

    /// The name of the architecture whose tests it runs.
    pub fn architecture(&self) -> &'static str {
        match self.processor {
            Processor::Riscv64 | Processor::Riscv32 => "RISCV",
            Processor::Aarch64 => "AArch64",
        }
    }

    /// Fits a test to this machine, or refuses it.
    pub(super) fn admit(&self, prepared: &mut Prepared) -> Result<(), EmitError> {
        let Code::Assembly(code) = &mut prepared.code else {
            return Err(unsupported("a test in C with no operating system"));
        };
        let own = prepared.test.arch.name();
        if own != self.architecture() {
            let wanted = self.architecture();
            let feature = format!("a test for {own} on a platform for {wanted}");
            return Err(unsupported(&feature));
        }
        if loops_in_reservation(code, &prepared.program) {
            return Err(unsupported(
                "with no operating system, a loop between a reserved load and its conditional store",
            ));
        }
        code.encoder = self.encoder();

        let addresses = &mut prepared.addresses;
        if self.processor == Processor::Riscv32 {
            narrow::check(&prepared.program, prepared.mixes_sizes)?;
            // There every pointer has 32 bits.
            addresses.need_low_memory = false;
        }
        if addresses.need_low_memory && self.memory.end > END_OF_LOW_MEMORY {
            return Err(unsupported(
                "a test that keeps a pointer in 32 bits, on a platform whose memory is above 2 GiB",
            ));
        }
        let for_tests = (self.memory.start + PROGRAM_BYTES).min(self.memory.end)..self.memory.end;
        let may_equal_number = addresses.are_compared && addresses.has_number_in(for_tests);
        if may_equal_number || (addresses.are_seen && !addresses.is_clear(self.memory.clone())) {
            return Err(unsupported(
                "a test that compares or shows addresses, and has a number within a mebibyte of \
                 the platform's memory",
            ));
        }
        Ok(())
    }
}

impl BareMetal {
    /// Its files, for so many tests, of which none has more than so many threads.
    pub(super) fn files(&self, tests: usize, most_threads: usize) -> Vec<ExportedFile> {
        let start = match self.platform.processor {
            Processor::Riscv64 | Processor::Riscv32 => include_str!("riscv.S"),
            Processor::Aarch64 => include_str!("aarch64.S"),
        };
        let mut files = ExportedFile::fixed(FIXED_FILES);
        files.push(ExportedFile::new("start.S", start));
        files.push(ExportedFile::new(
            "board.h",
            self.header(tests, most_threads),
        ));
        files.push(ExportedFile::new("run.ld", self.linker_script()));
        files.push(ExportedFile::new("Makefile", self.makefile()));
        files
    }

    /// The macros that tell the start-up code and the platform layer about the machine and the run.
    fn header(&self, tests: usize, most_threads: usize) -> String {
        let platform = &self.platform;
        // A core that no test needs would only spin.
        let wanted = self.most_cores.unwrap_or(usize::MAX).min(most_threads);
        let cores = platform.cores.iter().take(wanted).collect_vec();
        let emulated_on = platform.emulated_on.as_deref().map(c::string);

        let mut header = Header::default();
        header.define("TEST_COUNT", c::string(&tests.to_string()));
        header.define("OUTCOMES", format!("{}u", self.outcomes));
        header.define("CORES", cores.len());
        header.define("CORE_IDS", cores.iter().join(", "));
        header.address("MEMORY_START", platform.memory.start);
        header.address("MEMORY_END", platform.memory.end);
        header.define("EMULATED_ON", emulated_on.as_deref().unwrap_or("NULL"));
        if emulated_on.is_some() {
            header.define("IS_EMULATED", 1);
        }
        match platform.start {
            Start::Together => {}
            Start::PsciHvc => header.define("PSCI_CALL", c::string("hvc")),
            Start::PsciSmc => header.define("PSCI_CALL", c::string("smc")),
        }
        match platform.console {
            Console::Htif => header.define("CONSOLE_HTIF", 1),
            Console::Uart(uart) => {
                let bits = 8 * uart.register_bytes();
                header.define("UART_REGISTER", format!("uint{bits}_t"));
                header.address("UART_DATA", uart.data);
                if let Some(status) = uart.status {
                    header.address("UART_STATUS", status);
                    header.address("UART_READY", uart.ready.into());
                    header.address("UART_BUSY", uart.busy.into());
                }
            }
        }
        match platform.stop {
            Stop::Wait => {}
            Stop::Htif => header.define("STOP_HTIF", 1),
            Stop::Psci => header.define("STOP_PSCI", 1),
            Stop::Store(store) => {
                header.address("STOP_ADDRESS", store.address);
                header.address("STOP_PASSED", store.passed.into());
                header.address("STOP_FAILED", store.failed.into());
            }
        }
        if let Some(clock) = platform.clock {
            header.address("CLOCK_ADDRESS", clock.address);
            header.define("CLOCK_HERTZ", clock.hertz);
        }
        format!("/* Written by litmus -o, from a platform. */\n{}", header.0)
    }

    fn linker_script(&self) -> String {
        let memory = &self.platform.memory;
        let start = memory.start;
        let size = memory.end - memory.start;
        let sections = include_str!("run.ld");
        format!("MEMORY {{ ram : ORIGIN = {start:#x}, LENGTH = {size:#x} }}\n\n{sections}")
    }

    fn makefile(&self) -> String {
        let for_riscv = |base: &str, abi: &str, extensions: &str| {
            format!("-march={base}{extensions} -mabi={abi} -mcmodel=medany")
        };
        let options = |extensions| match self.platform.processor {
            Processor::Riscv64 => for_riscv("rv64i", "lp64", extensions),
            Processor::Riscv32 => for_riscv("rv32i", "ilp32", extensions),
            Processor::Aarch64 => "-march=armv8-a -mgeneral-regs-only".to_owned(),
        };
        let driver = options("_zicsr");
        let tests = options("ma_zicsr_zifencei");
        let rules = include_str!("Makefile");
        format!(
            "# Builds run.elf, which runs every test and prints a log. CC, CFLAGS and LDFLAGS are honoured.\n\
             # The driver has only the base instructions. The tests have any others that they name themselves.\n\
             DRIVER_ARCH ?= {driver}\n\
             TESTS_ARCH ?= {tests}\n\
             {rules}"
        )
    }
}

/// The lines of a header that both C and assembly can include.
#[derive(Default)]
struct Header(String);

impl Header {
    fn define(&mut self, name: &str, value: impl std::fmt::Display) {
        self.0 += &format!("#define {name} {value}\n");
    }

    /// Defines an address or a set of bits.
    fn address(&mut self, name: &str, value: u64) {
        self.define(name, format!("{value:#x}"));
    }
}
