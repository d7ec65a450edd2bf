//! Which CPUs there are, where each lies, and how a thread is kept on one.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::num::NonZeroUsize;
use std::path::Path;

use crate::os::unix::check;
use crate::topology::Cpu;

/// The most CPUs that Linux supports. The sets of rustix and of core_affinity stop at 1,024, and on
/// a larger machine the kernel refuses them, which is why the masks here are our own.
const MOST_CPUS: usize = 8192;
const MASK_WORD_BITS: usize = libc::c_ulong::BITS as usize;

/// A set of CPUs, as the kernel takes it.
type Mask = [libc::c_ulong; MOST_CPUS / MASK_WORD_BITS];

/// Where the kernel describes each CPU.
const SYSFS_CPUS: &str = "/sys/devices/system/cpu";

/// The first CPU's entry in /proc/cpuinfo names it within this many lines. Reading on is slow.
const CPUINFO_LINES: usize = 32;
/// The key of that line on x86, Power, RISC-V and AArch64.
const NAME_KEYS: [&str; 4] = ["model name", "cpu", "uarch", "CPU part"];

/// The CPUs in this process's affinity mask.
pub fn allowed_cpus() -> Vec<Cpu> {
    let ids = affinity().unwrap_or_else(|_| {
        let count = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        (0..count).collect()
    });
    let sysfs = Path::new(SYSFS_CPUS);
    ids.into_iter().map(|id| locate(sysfs, id)).collect()
}

fn affinity() -> io::Result<Vec<usize>> {
    let mut mask: Mask = [0; _];
    // SAFETY: the kernel writes at most the size given.
    let status = unsafe { libc::sched_getaffinity(0, size_of::<Mask>(), mask.as_mut_ptr().cast()) };
    check(status)?;
    let is_allowed = |cpu: &usize| mask[cpu / MASK_WORD_BITS] & bit_of(*cpu) != 0;
    Ok((0..MOST_CPUS).filter(is_allowed).collect())
}

/// Keeps the calling thread on one of the allowed CPUs.
pub fn pin(cpu: usize) -> io::Result<()> {
    let mut mask: Mask = [0; _];
    mask[cpu / MASK_WORD_BITS] = bit_of(cpu);
    // SAFETY: the kernel reads at most the size given.
    let status = unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) };
    check(status)
}

/// A CPU's bit within its word of a [`Mask`].
fn bit_of(cpu: usize) -> libc::c_ulong {
    1 << (cpu % MASK_WORD_BITS)
}

/// Where a CPU lies, as a sysfs folder says. A level that it leaves out is taken to be flat.
fn locate(sysfs: &Path, id: usize) -> Cpu {
    let folder = sysfs.join(format!("cpu{id}"));
    let flat = Cpu::flat(id);
    // A core, or a cache, is named after the first of the CPUs that share it.
    let socket = first_number(&folder.join("topology/physical_package_id"));
    let core = first_number(&folder.join("topology/thread_siblings_list"));
    Cpu {
        socket: socket.unwrap_or(flat.socket),
        llc: last_level_cache(&folder).unwrap_or(flat.llc),
        core: core.unwrap_or(flat.core),
        id,
    }
}

/// The first of the CPUs that share the cache of the highest level, for the CPU of this folder.
fn last_level_cache(cpu_folder: &Path) -> Option<usize> {
    let mut highest_level = 0;
    let mut last = None;
    for index in 0.. {
        let cache = cpu_folder.join(format!("cache/index{index}"));
        let Some(level) = first_number(&cache.join("level")) else {
            break;
        };
        if level >= highest_level {
            highest_level = level;
            last = Some(cache);
        }
    }
    first_number(&last?.join("shared_cpu_list"))
}

/// The number that a file starts with, such as the 4 of `4-7,12`.
fn first_number(path: &Path) -> Option<usize> {
    let text = fs::read_to_string(path).ok()?;
    let digits = text.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}

/// The processor's name, if it is known.
pub fn processor_name() -> Option<String> {
    let cpuinfo = BufReader::new(File::open("/proc/cpuinfo").ok()?);
    for line in cpuinfo.lines().map_while(Result::ok).take(CPUINFO_LINES) {
        if let Some((key, value)) = line.split_once(':')
            && NAME_KEYS.contains(&key.trim())
        {
            return Some(value.trim().to_owned());
        }
    }
    None
}

/// The real processor's instruction set, if it is known to differ from this program's. A user-mode
/// emulator makes up the answer of `uname`, but leaves this file alone.
pub fn emulating_processor() -> Option<String> {
    let text = fs::read_to_string("/proc/sys/kernel/arch").ok()?;
    let kernel_name = text.trim();
    let rust_name = kernel_name.replace("ppc", "powerpc");
    if rust_name.starts_with(std::env::consts::ARCH) {
        return None;
    }
    Some(kernel_name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Topology;

    /// Two sockets of two cores, in which CPUs n and n + 4 are siblings.
    fn write_sysfs(sysfs: &Path) {
        for id in 0..8 {
            let write = |file: &str, text: &str| {
                let path = sysfs.join(format!("cpu{id}/{file}"));
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, format!("{text}\n")).unwrap();
            };
            let core = id % 4;
            let socket = core / 2;
            let siblings = format!("{core},{}", core + 4);
            let socket_cpus = format!("{}-{}", socket * 2, socket * 2 + 1);
            write("topology/physical_package_id", &socket.to_string());
            write("topology/thread_siblings_list", &siblings);
            write("cache/index0/level", "1");
            write("cache/index0/shared_cpu_list", &siblings);
            write("cache/index1/level", "3");
            write("cache/index1/shared_cpu_list", &socket_cpus);
        }
    }

    #[test]
    fn a_preset_picks_from_sysfs_within_the_mask() {
        let sysfs = tempfile::tempdir().unwrap();
        write_sysfs(sysfs.path());
        let cpus = [0, 1, 2, 3, 5, 6, 7].map(|id| locate(sysfs.path(), id));
        let machine = Topology::new(cpus.to_vec());
        let select = |shape: &str| machine.select(shape.parse().unwrap());

        assert_eq!(machine.shape().to_string(), "2s2c2t");
        assert_eq!(select("1s1c2t"), Some(vec![1, 5]));
        assert_eq!(select("2s1c1t"), Some(vec![0, 2]));
        assert_eq!(select("1s2c2t"), Some(vec![2, 6, 3, 7]));
        assert_eq!(select("2s2c2t"), None);
        assert_eq!(select("1s2l2c1t"), None);
    }
}
