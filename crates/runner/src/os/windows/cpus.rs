//! Which CPUs there are, where each lies, and how a thread is kept on one.
//!
//! Windows puts CPUs in groups of up to 64, and only this process's own group is used.

use std::io;

use windows_sys::Win32::System::SystemInformation::{
    GetLogicalProcessorInformation, RelationCache, RelationProcessorCore, RelationProcessorPackage,
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION as Part,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetProcessAffinityMask, SetThreadAffinityMask,
};

use super::check;
use crate::os::lacking;
use crate::topology::Cpu;

/// Each CPU of a group has at most a core, a few caches, a socket and a node of its own.
const MOST_PARTS: usize = 16 * usize::BITS as usize;

/// The CPUs in this process's affinity mask.
pub fn allowed_cpus() -> Vec<Cpu> {
    // A process that already has threads in several groups is given no mask.
    let Ok(mask @ 1..) = affinity() else {
        let mut cpus = lacking::allowed_cpus();
        cpus.truncate(usize::BITS as usize);
        return cpus;
    };
    let parts = parts_of_machine().unwrap_or_default();
    let ids = (0..usize::BITS as usize).filter(|id| mask & (1 << id) != 0);
    ids.map(|id| locate(&parts, id)).collect()
}

fn affinity() -> io::Result<usize> {
    let mut own = 0;
    let mut of_system = 0;
    // SAFETY: the handle is always valid, and each pointer is to a mask.
    check(unsafe { GetProcessAffinityMask(GetCurrentProcess(), &mut own, &mut of_system) })?;
    Ok(own)
}

/// Each core, cache and socket, with the CPUs that share it.
fn parts_of_machine() -> io::Result<Vec<Part>> {
    let mut parts = vec![Part::default(); MOST_PARTS];
    let mut bytes = size_of_val(parts.as_slice()) as u32;
    // SAFETY: it writes at most so many bytes.
    check(unsafe { GetLogicalProcessorInformation(parts.as_mut_ptr(), &mut bytes) })?;
    parts.truncate(bytes as usize / size_of::<Part>());
    Ok(parts)
}

/// Where a CPU lies. A part is named after its first CPU, and a level that is left out is taken to be flat.
fn locate(parts: &[Part], id: usize) -> Cpu {
    let mut cpu = Cpu::flat(id);
    let mut highest_level = 0;
    for part in parts.iter().filter(|own| own.ProcessorMask & (1 << id) != 0) {
        let first = part.ProcessorMask.trailing_zeros() as usize;
        if part.Relationship == RelationProcessorPackage {
            cpu.socket = first;
        } else if part.Relationship == RelationProcessorCore {
            cpu.core = first;
        } else if part.Relationship == RelationCache {
            // SAFETY: this is the member that the part of a cache has.
            let level = unsafe { part.Anonymous.Cache.Level };
            if level >= highest_level {
                highest_level = level;
                cpu.llc = first;
            }
        }
    }
    cpu
}

/// Keeps the calling thread on one of the allowed CPUs.
pub fn pin(cpu: usize) -> io::Result<()> {
    // SAFETY: the handle is always valid.
    let before = unsafe { SetThreadAffinityMask(GetCurrentThread(), 1 << cpu) };
    check((before != 0).into())
}

/// The processor's name, if it is known.
pub fn processor_name() -> Option<String> {
    std::env::var("PROCESSOR_IDENTIFIER").ok()
}

/// The real processor's instruction set, if it is known to differ from this program's. Windows on Arm
/// translates x86-64, and leaves the processor's name alone.
pub fn emulating_processor() -> Option<String> {
    let is_arm = processor_name()?.starts_with("ARM");
    is_arm.then(|| "aarch64".into())
}
