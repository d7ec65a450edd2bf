//! What the runner asks of the operating system and of the processor that it was built for.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::time::Duration;

use crate::Topology;

/// The CPUs in this process's affinity mask.
pub(crate) fn allowed_cpus() -> Vec<usize> {
    os::allowed_cpus().unwrap_or_else(|| {
        (0..std::thread::available_parallelism().map_or(1, usize::from)).collect()
    })
}

pub(crate) use os::{die_with_parent, pin, program_counter};

/// Whether code can be run in process here. Elsewhere tests are exported as C.
pub(crate) const SUPPORTED: bool = cfg!(all(target_os = "linux", target_endian = "little"));

#[cfg(target_os = "linux")]
mod os {
    use std::io;

    /// Room for 8,192 CPUs, which is the most that Linux supports.
    type Mask = [libc::c_ulong; 8192 / BITS];
    const BITS: usize = libc::c_ulong::BITS as usize;

    pub fn allowed_cpus() -> Option<Vec<usize>> {
        let mut mask: Mask = [0; _];
        // SAFETY: the kernel writes at most the size given.
        let status =
            unsafe { libc::sched_getaffinity(0, size_of::<Mask>(), mask.as_mut_ptr().cast()) };
        (status == 0).then(|| {
            (0..mask.len() * BITS)
                .filter(|cpu| mask[cpu / BITS] >> (cpu % BITS) & 1 == 1)
                .collect()
        })
    }

    /// Keeps the calling thread on one of the allowed CPUs.
    pub fn pin(cpu: usize) -> io::Result<()> {
        let mut mask: Mask = [0; _];
        mask[cpu / BITS] = 1 << (cpu % BITS);
        // SAFETY: the kernel reads at most the size given.
        super::check(unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) })
    }

    /// Has the kernel kill this process when the thread that forked it ends.
    pub fn die_with_parent() {
        // SAFETY: takes no pointer.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
    }

    /// Where a signal interrupted a thread.
    pub fn program_counter(context: &libc::ucontext_t) -> usize {
        let registers = &context.uc_mcontext;
        cfg_select! {
            target_arch = "x86_64" => { registers.gregs[libc::REG_RIP as usize] as usize }
            target_arch = "aarch64" => { registers.pc as usize }
            target_arch = "riscv64" => { registers.__gregs[0] as usize }
            target_arch = "powerpc64" => { registers.gp_regs[32] as usize }
            _ => { 0 }
        }
    }
}

/// Never called, since nothing is run where [`SUPPORTED`] is false; they let the other commands
/// build there.
#[cfg(not(target_os = "linux"))]
mod os {
    pub fn allowed_cpus() -> Option<Vec<usize>> {
        None
    }

    pub fn pin(_: usize) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn die_with_parent() {}

    pub fn program_counter(_: &libc::ucontext_t) -> usize {
        0
    }
}

/// The result of a system call that returns -1 and sets `errno`.
pub(crate) fn check(status: libc::c_int) -> io::Result<()> {
    if status < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// The processor time that all threads of this process have used.
pub(crate) fn processor_time() -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Makes freshly written code visible to instruction fetch.
pub(crate) fn publish_code(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    if cfg!(not(target_arch = "x86_64")) {
        let range = code.as_ptr_range();
        // SAFETY: the range is mapped and readable.
        unsafe { __clear_cache(range.start, range.end) };
    }
}

/// The machine that this process runs on.
#[derive(Clone, Debug)]
pub struct Host {
    /// The CPUs that the process may use.
    pub topology: Topology,
    /// The processor's name and the shape of those CPUs.
    pub description: String,
    /// The real processor's instruction set, if it is not this program's: a user-mode emulator is
    /// then at work.
    pub emulated_on: Option<String>,
}

impl Host {
    /// Asks the system.
    pub fn detect() -> Host {
        let topology = Topology::host();
        let kernel = std::fs::read_to_string("/proc/sys/kernel/arch")
            .ok()
            .map(|name| name.trim().to_owned());
        let emulated_on = kernel.filter(|name| {
            !name
                .replace("ppc", "powerpc")
                .starts_with(std::env::consts::ARCH)
        });
        let name = processor_name()
            .filter(|_| emulated_on.is_none())
            .map_or(String::new(), |name| name + ", ");
        let description = format!("{name}{}, {}", std::env::consts::ARCH, topology.shape());
        Host {
            topology,
            description,
            emulated_on,
        }
    }
}

fn processor_name() -> Option<String> {
    let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?)
        .lines()
        .map_while(Result::ok);
    lines.take(32).find_map(|line| {
        let (key, value) = line.split_once(':')?;
        matches!(key.trim(), "model name" | "cpu" | "uarch" | "CPU part")
            .then(|| value.trim().to_owned())
    })
}
